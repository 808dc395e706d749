#include "daqloop/host/jungfrau/capture.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "daqloop/core/error.hpp"
#include "daqloop/host/capture_transport.hpp"
#include "daqloop/host/jungfrau/open_frames.hpp"

namespace daqloop::host::jungfrau {
namespace {

constexpr std::size_t kHalf = kPackets / 2;
constexpr std::size_t kMostSenders = 4096;
constexpr std::uint64_t kStrayRatio = 16;
constexpr std::int64_t kMostSkewFrames = 60;
constexpr std::size_t kMostOpenModuleFrames = 1024;  // 1 GiB.

/// The datagrams with one column, row and module id.
struct Sender {
  DatagramHeader first;
  std::uint64_t first_index = 0;
  bool first_is_confirmed = false;  // By the next datagram's number.
  std::uint64_t number = 0;
  std::uint64_t datagrams = 0;
  std::uint64_t in_upper_half = 0;
  std::bitset<kPackets> packets;
};
using Senders = std::map<std::array<std::size_t, 3>, Sender>;

std::int64_t lag_frames(const Senders& senders, std::uint64_t number) {
  std::int64_t most = 0;
  for (const auto& [key, other] : senders) {
    const std::int64_t lag = frames_after(number, other.number);
    if (other.first_is_confirmed && lag <= kMostSkewFrames) most = std::max(most, lag);
  }
  return most;
}

void note(Sender& sender, const DatagramHeader& header, std::uint64_t index) {
  if (sender.datagrams > 0 && header.frame.number - sender.number + 1 <= 2) {
    sender.first_is_confirmed = true;
  }
  if (!sender.first_is_confirmed) {
    sender.first = header;
    sender.first_index = index;
  }
  sender.number = header.frame.number;
  ++sender.datagrams;
  if (header.packet >= kHalf) ++sender.in_upper_half;
  sender.packets.set(header.packet);
}

void drop_strays(Senders& senders) {
  std::uint64_t most = 0;
  for (const auto& [key, sender] : senders) most = std::max(most, sender.datagrams);
  std::erase_if(senders, [&](const auto& entry) {
    return entry.second.datagrams < kHalf && entry.second.datagrams * kStrayRatio < most;
  });
}

void fit_detector(const std::string& file, const Senders& senders, CaptureSurvey& survey) {
  Detector& detector = survey.detector;
  const bool one_link = std::ranges::any_of(senders, [](const auto& entry) {
    return entry.second.in_upper_half * kStrayRatio > entry.second.datagrams;
  });
  detector.links = one_link ? 1 : 2;
  const DatagramHeader* previous = nullptr;
  for (const auto& [key, sender] : senders) {
    const DatagramHeader& header = sender.first;
    if (previous != nullptr && previous->row == header.row && previous->column == header.column) {
      throw InputError(
          "{}: row {}, column {}: modules {} and {} both claim this place; keep one detector's "
          "datagrams, or give each module its own row and column",
          file, header.row, header.column, previous->module_id, header.module_id);
    }
    previous = &header;
    detector.module_rows = std::max(detector.module_rows, header.row / detector.links + 1);
    detector.module_columns = std::max(detector.module_columns, header.column + 1);
    if (detector.modules() > kMostModules) {
      throw InputError("{}: row {}, column {}: this port makes {} x {} modules, and {} is the most",
                       file, header.row, header.column, detector.module_rows,
                       detector.module_columns, kMostModules);
    }
  }
  detector.take_all();
}

void find_coverage(const Senders& senders, CaptureSurvey& survey) {
  const Detector& detector = survey.detector;
  const std::size_t port_packets = kPackets / detector.links;
  std::set<std::size_t> modules;
  survey.first_row = kRows;
  for (const auto& [key, sender] : senders) {
    const DatagramHeader& header = sender.first;
    modules.insert(header.column * detector.module_rows + header.row / detector.links);
    for (std::size_t packet = 0; packet < port_packets; ++packet) {
      if (!sender.packets[packet]) continue;
      const std::size_t row =
          (header.row % detector.links * port_packets + packet) * kRowsPerPacket;
      survey.first_row = std::min(survey.first_row, row);
      survey.last_row = std::max(survey.last_row, row + kRowsPerPacket - 1);
    }
  }
  survey.heard_modules.assign(modules.begin(), modules.end());
}

}  // namespace

CaptureSurvey survey_capture(const std::filesystem::path& file) {
  formats::CaptureReader reader(file);
  formats::UdpDecoder decoder;
  CaptureSurvey survey;
  Senders senders;
  std::set<std::uint16_t> udp_ports;
  std::int64_t skew_frames = 0;
  while (const std::optional<formats::CapturedPacket> packet = reader.next()) {
    const std::optional<formats::UdpDatagram> udp = decoder.decode(*packet);
    if (!udp) continue;
    const std::optional<DatagramHeader> header = parse_header(udp->payload, udp->payload.size());
    if (!header) continue;
    udp_ports.insert(udp->destination_port);
    Sender& sender = senders[{header->column, header->row, header->module_id}];
    if (senders.size() > kMostSenders) {
      throw InputError("{}: the headers name over {} ports", file.string(), kMostSenders);
    }
    const std::uint64_t step = header->frame.number - sender.number;
    if (sender.datagrams > 0 && (step == 1 || (step == 0 && !sender.first_is_confirmed))) {
      skew_frames = std::max(skew_frames, lag_frames(senders, header->frame.number));
    }
    note(sender, *header, survey.datagrams++);
  }
  if (senders.empty()) {
    const formats::DecoderCounters& found = decoder.counters();
    throw InputError(
        "{}: no JUNGFRAU datagram ({} bytes, detector type 3, version 2) among {} UDP datagrams; "
        "{} packets were cut short by the capture, and {} have a wrong checksum",
        file.string(), kHeaderBytes + kBodyBytes, found.datagrams, found.cut,
        found.bad_fcs + found.bad_ip_checksum + found.bad_udp_checksum);
  }

  drop_strays(senders);
  fit_detector(file.string(), senders, survey);
  find_coverage(senders, survey);
  survey.udp_ports.assign(udp_ports.begin(), udp_ports.end());
  survey.first = std::ranges::min_element(senders, {}, [](const auto& entry) {
                   return entry.second.first_index;
                 })->second.first.frame;
  survey.open_frames = std::min(survey.open_frames + static_cast<std::size_t>(skew_frames),
                                kMostOpenModuleFrames / survey.detector.modules());
  return survey;
}

CaptureCounters play_capture(const std::filesystem::path& file,
                             const std::vector<std::uint16_t>& udp_ports,
                             const ReceiverSettings& settings, FrameSink& sink) {
  CaptureTransport transport(file, udp_ports);
  Receiver receiver(settings, transport, sink);
  while (!receiver.poll({}, {}).ended) {
  }
  receiver.finish();
  return {receiver.counters(), transport.packets()};
}

}  // namespace daqloop::host::jungfrau

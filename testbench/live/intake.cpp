#include "daqloop/testbench/live/intake.hpp"

#include <algorithm>
#include <cmath>

#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench {
namespace {

std::optional<Control> control_in(const host::Landing& landing) {
  if (landing.size_bytes != Control::kBytes) return std::nullopt;
  Bytes payload;
  for (const ByteView part : landing.parts) {
    const ByteView used = part.first(std::min(part.size(), Control::kBytes - payload.size()));
    payload.insert(payload.end(), used.begin(), used.end());
  }
  return Control::decode(payload);
}

}  // namespace

std::vector<std::uint16_t> Intake::listen(const std::vector<host::Endpoint>& endpoints,
                                          const Station& station) {
  station_ = &station;
  sockets_.emplace(endpoints);
  std::vector<std::uint16_t> ports(endpoints.size());
  for (std::size_t i = 0; i < ports.size(); ++i) ports[i] = sockets_->port(i);
  return ports;
}

void Intake::read(const std::filesystem::path& file, std::vector<std::uint16_t> ports,
                  const Station* station) {
  capture_.emplace(file, std::move(ports));
  station_ = station;
}

void Intake::end_recording(bool keep) {
  if (recording_ && keep) recording_->commit();
  recording_.reset();
}

host::Transport::Batch Intake::receive(std::span<host::Landing> landings,
                                       std::chrono::milliseconds timeout) {
  return sockets_ ? receive_live(landings, timeout) : receive_captured(landings);
}

host::Transport::Batch Intake::receive_live(std::span<host::Landing> landings,
                                            std::chrono::milliseconds timeout) {
  questions_.clear();
  const Batch batch = sockets_->receive(landings, timeout);
  const std::uint64_t now_ns =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  for (std::size_t index = 0; index < batch.count; ++index) {
    host::Landing& landing = landings[index];
    if (const std::optional<Control> control = control_in(landing)) {
      questions_.push_back({*control, index});
      landing.size_bytes = 0;
      continue;
    }
    count(landing.size_bytes, now_ns);
    if (station_->kind_of(landing.parts[0], landing.size_bytes) == Station::Kind::malformed)
      ++malformed_on_sockets_;
    const std::array<ByteView, 3> parts{landing.parts[0], landing.parts[1], landing.parts[2]};
    if (recording_) recording_->write(now_ns, sockets_->last_port(), parts, landing.size_bytes);
  }
  return batch;
}

host::Transport::Batch Intake::receive_captured(std::span<host::Landing> landings) {
  Batch batch;
  for (; batch.count < landings.size(); ++batch.count) {
    const std::optional<formats::UdpDatagram> datagram = capture_.value().next();
    if (!datagram) return {.count = batch.count, .ended = true};
    landings[batch.count].fill(datagram->payload);
    if (station_ == nullptr || control_in(landings[batch.count])) continue;
    const Station::Kind kind = station_->kind_of(datagram->payload, datagram->payload.size());
    const ByteView addresses = capture_->addresses();
    Flow& flow = flows_[{Bytes(addresses.begin(), addresses.end()), datagram->source_port,
                         datagram->destination_port}];
    if (kind == Station::Kind::malformed) ++flow.malformed;
    if (kind != Station::Kind::ours) continue;
    flow.is_ours = true;
    our_ports_.insert(datagram->destination_port);
    count(datagram->payload.size(), capture_->time_ns());
  }
  return batch;
}

void Intake::count(std::size_t size_bytes, std::uint64_t time_ns) {
  if (datagrams_++ == 0) first_ns_ = time_ns;
  if (time_ns == first_ns_) bytes_at_first_ += size_bytes;
  last_ns_ = time_ns;
  payload_bytes_ += size_bytes;
}

std::uint64_t Intake::malformed() const {
  std::uint64_t sum = malformed_on_sockets_;
  for (const auto& [name, flow] : flows_) sum += flow.is_ours ? flow.malformed : 0;
  return sum;
}

void Intake::reply(std::size_t index, ByteView payload) {
  if (sockets_) sockets_->reply(index, payload);
}

std::uint64_t Intake::overflows() const { return sockets_ ? sockets_->overflows() : 0; }

void Intake::conclude(double allowed_loss_percent, Findings& findings) const {
  const double duration_ns = last_ns_ > first_ns_ ? static_cast<double>(last_ns_ - first_ns_) : NAN;
  findings.metrics["payload_bytes"] = static_cast<double>(payload_bytes_);
  findings.metrics["duration_s"] = duration_ns / 1e9;
  findings.metrics["payload_gbps"] =
      8 * static_cast<double>(payload_bytes_ - bytes_at_first_) / duration_ns;
  if (capture_) return conclude_capture(allowed_loss_percent, findings);
  findings.metrics["udp_datagrams"] = static_cast<double>(datagrams_);
  findings.metrics["socket_overflows"] = static_cast<double>(overflows());
  if (overflows() > 0) {
    findings.notes.push_back(
        fmt::format("{} datagrams reached this machine, but overflowed its socket buffer: see "
                    "`daqloop doctor`.",
                    overflows()));
  }
}

void Intake::conclude_capture(double allowed_loss_percent, Findings& findings) const {
  const formats::DatagramReader::Counts& counts = capture_.value().counts();
  const formats::DecoderCounters& packets = capture_.value().packets();
  const std::uint64_t corrupted =
      packets.bad_fcs + packets.bad_ip_checksum + packets.bad_udp_checksum;
  for (const auto& [name, count] : std::initializer_list<std::pair<const char*, std::uint64_t>>{
           {"udp_datagrams", counts.udp_datagrams},
           {"udp_payload_bytes", counts.declared_payload_bytes},
           {"packets", counts.packets},
           {"packets_not_udp", packets.not_udp},
           {"packets_cut", packets.cut},
           {"packets_malformed", packets.malformed},
           {"packets_bad_fcs", packets.bad_fcs},
           {"packets_bad_ip_checksum", packets.bad_ip_checksum},
           {"packets_bad_udp_checksum", packets.bad_udp_checksum}}) {
    findings.metrics[name] = static_cast<double>(count);
  }
  if (packets.cut > 0) {
    findings.notes.push_back(
        fmt::format("The capture cut {} packets short: take it with `-s 0`.", packets.cut));
  }
  if (corrupted > 0) {
    findings.notes.push_back(
        fmt::format("{} packets have a wrong checksum: {} the FCS, {} IP's and {} UDP's.",
                    corrupted, packets.bad_fcs, packets.bad_ip_checksum, packets.bad_udp_checksum));
  }
  if (datagrams_ == 0) return;
  std::uint64_t damaged = 0;
  for (const auto& [port, count] : counts.damaged) damaged += our_ports_.contains(port) ? count : 0;
  findings.checks.push_back(share_check(
      "packets_intact", CheckKind::protocol, damaged, damaged + datagrams_, allowed_loss_percent,
      "packets to the board's ports are cut, lack a fragment, or have a wrong length or checksum"));
}

}  // namespace daqloop::testbench

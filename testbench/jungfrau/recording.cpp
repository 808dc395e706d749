#include "daqloop/testbench/jungfrau/recording.hpp"

#include <list>

#include "daqloop/core/error.hpp"
#include "daqloop/testbench/interruptions.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

constexpr std::uint32_t kUsualCell = 15;
constexpr std::uint32_t kChip11 = 1;  // The code of chip version 1.1.
constexpr std::uint32_t kUsualCellOfChip11 = 3;

// A capture is assembled with all its modules, so that every rank finds the same frames.
class CaptureSink : public host::jungfrau::FrameSink {
 public:
  CaptureSink(std::size_t modules, Recording::Visitor visit)
      : words_(modules * kPixels), visit_(std::move(visit)) {}

  MutableWords acquire() override {
    if (free_.empty()) return memory_.emplace_back(words_);
    const MutableWords words = free_.back();
    free_.pop_back();
    return words;
  }

  void deliver(FrameInfo frame, MutableWords words) override {
    visit_(frame, [&](std::size_t module, MutableWords target) {
      std::copy_n(&words[module * kPixels], kPixels, target.begin());
    });
    release(words);
  }

  void release(MutableWords words) override { free_.push_back(words); }

 private:
  std::size_t words_;
  Recording::Visitor visit_;
  std::list<std::vector<std::uint16_t>> memory_;
  std::vector<MutableWords> free_;
};

}  // namespace

Recording::Recording(const std::filesystem::path& file, const Detector& bare_grid, FrameRange range,
                     Use use)
    : file_(file), range_(range) {
  if (formats::jungfrau::kind_of(file) == formats::jungfrau::FileKind::capture) {
    survey_ = host::jungfrau::survey_capture(file);
    run_ = {.format = "a capture", .detector = survey_.detector};
  } else {
    reader_ = formats::jungfrau::open_frames(file, bare_grid);
    run_ = reader_->run();
  }
  run_.detector.take_all();

  headers_.lost_packets.resize(run_.detector.modules() * run_.detector.links);
  std::bitset<kPackets> ever_caught;
  std::uint64_t last_number = 0;
  const auto see = [&](const FrameInfo& frame, const Fetch&) {
    headers_.times.see(frame, true);
    if (headers_.frames > 0 && frame.number <= last_number) ++headers_.restarts;
    if (headers_.frames > 0 && frame.number > last_number)
      headers_.missing_frames += frame.number - last_number - 1;
    last_number = frame.number;
    for (const std::bitset<kPackets>& module : frame.caught) ever_caught |= module;
    see_header(frame, use);
  };
  play(see, [&](const FrameInfo& frame, const Fetch&) { headers_.times.see(frame, false); });
  if (headers_.frames == 0) {
    throw InputError(
        "{}: has {} frames{}", name(), frames_passed_,
        range.first > 0 ? fmt::format(", so none is at {}, counted from 0", range.first) : "");
  }
  headers_.reaches_end = frames_passed_ == range.first + headers_.frames;
  if (!run_.has_all_rows) refuse_partial_readout(ever_caught);
}

void Recording::play(const Visitor& visit, const Visitor& skip) {
  frames_passed_ = 0;
  const auto is_past = [&] {
    return frames_passed_ > range_.first && frames_passed_ - range_.first > range_.count;
  };
  const auto visit_range = [&](const FrameInfo& frame, const Fetch& fetch) {
    stop_if_interrupted();
    if (++frames_passed_ > range_.first && !is_past()) visit(frame, fetch);
    if (frames_passed_ <= range_.first && skip) skip(frame, fetch);
  };
  if (!reader_) {
    CaptureSink sink(run_.detector.modules(), visit_range);
    capture_ = host::jungfrau::play_capture(
        file_, survey_.udp_ports, {.detector = run_.detector, .open_frames = survey_.open_frames},
        sink);
    return;
  }
  const Fetch fetch = [&](std::size_t module, MutableWords words) { reader_->read(module, words); };
  reader_->rewind();
  for (FrameInfo frame; !is_past() && reader_->advance(frame);) visit_range(frame, fetch);
}

void Recording::see_header(const FrameInfo& frame, Use use) {
  ++headers_.frames;
  const std::size_t links = run_.detector.links;
  const std::size_t packets = kPackets / links;
  for (std::size_t port = 0; port < headers_.lost_packets.size(); ++port) {
    const auto own = frame.caught[port / links] >> (port % links * packets) << (kPackets - packets);
    headers_.lost_packets[port] += packets - own.count();
  }
  if (frame.is_empty()) return;
  if (headers_.first.caught.empty()) headers_.first = frame;
  require_supported(frame, use);
  headers_.forced_frames += Mode(frame.daq_info).forced_stage ? 1 : 0;
  headers_.shortest_100ns = std::min(headers_.shortest_100ns, frame.exposure_100ns);
  headers_.longest_100ns = std::max(headers_.longest_100ns, frame.exposure_100ns);
}

void Recording::require_supported(const FrameInfo& frame, Use use) const {
  const Mode first(headers_.first.daq_info);
  const Mode mode(frame.daq_info);
  const auto error = [&](std::string_view cause) {
    return InputError("{}: frame number {}: {}", name(), frame.number, cause);
  };
  if (mode.fixed_gain) throw error("fixed gain (fixg1 or fixg2) is not supported");
  // Simulators leave the whole field at 0.
  const bool is_usual = frame.daq_info == 0 || mode.storage_cell == kUsualCell ||
                        (mode.chip_version == kChip11 && mode.storage_cell == kUsualCellOfChip11);
  if (!is_usual || mode.storage_cell != first.storage_cell) {
    throw error(
        fmt::format("it is from storage cell {}: storage cells are not supported, since each "
                    "needs its own pedestals",
                    mode.storage_cell));
  }
  if (use == Use::data && mode.high_gain != first.high_gain) {
    throw error(
        fmt::format("the mode changes in mid-run, {} high gain: take each part by itself, "
                    "with input.frames = {} and then input.first_frame = {}",
                    mode.high_gain ? "to" : "from", headers_.frames - 1, frames_passed_ - 1));
  }
}

void Recording::refuse_partial_readout(const std::bitset<kPackets>& ever_caught) const {
  const std::size_t left_out = kPackets - ever_caught.count();
  const auto centre = std::bitset<kPackets>().set() << left_out >> left_out / 2;
  if (ever_caught.none() || left_out == 0 || left_out % 2 != 0 || ever_caught != centre) return;
  throw InputError("{}: only the central {} rows ever came: partial readout is not supported",
                   name(), ever_caught.count() * kRowsPerPacket);
}

double Recording::exposure_s() const {
  if (!std::isnan(run_.exposure_s)) return run_.exposure_s;
  return headers_.first.exposure_100ns > 0 ? headers_.first.exposure_100ns / 1e7 : NAN;
}

}  // namespace daqloop::testbench::jungfrau

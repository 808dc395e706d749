// CAEN's binary formats: chains of events, each with a header of its own.
#include <algorithm>

#include "daqloop/formats/digitizer/readers.hpp"

namespace daqloop::formats::digitizer {
namespace {

constexpr NumberType kUint16{NumberType::kUnsigned, 2};
constexpr NumberType kFloat32{NumberType::kFloat, 4};
constexpr std::uint32_t kMaxChannels = 1024;  // Far more than any board has.

struct Event {
  Trace trace;
  std::uint32_t channels = 1;  // Stored one after the other, and numbered on from the trace's.
};

class EventReader : public TraceReader {
 protected:
  struct Layout {
    std::uint64_t first_event = 0;
    std::uint64_t header_bytes = 0;
    NumberType type;
  };

  EventReader(BinaryFile file, std::string format, Layout layout)
      : TraceReader(file.name(), std::move(format)),
        file_(std::move(file)),
        layout_(layout),
        next_event_(layout.first_event) {}

  BinaryFile& file() { return file_; }

 private:
  virtual Event parse(ByteView header, std::uint64_t offset) = 0;

  void restart() override {
    next_event_ = layout_.first_event;
    longest_bytes_ = 0;
    event_ = {};
  }

  std::optional<Trace> advance() override {
    if (event_.channels > 1) {
      --event_.channels;
      ++event_.trace.channel;
      samples_ += event_.trace.sample_count * layout_.type.bytes;
      return event_.trace;
    }
    while (read_event()) {
      if (event_.trace.sample_count > 0) return event_.trace;
      warn("events without samples are left out");
    }
    return std::nullopt;
  }

  bool read_event() {
    const std::uint64_t offset = next_event_;
    const std::uint64_t left = file_.size_bytes() - offset;
    if (left == 0) return false;
    if (left < layout_.header_bytes && longest_bytes_ > 0) return cut_short(offset);
    event_ = parse(file_.read(offset, layout_.header_bytes, "an event's header"), offset);
    const std::uint64_t size =
        layout_.header_bytes + event_.trace.sample_count * event_.channels * layout_.type.bytes;
    // A length that no whole event had is more likely damage, which would hide all that follows.
    if (size > left && size <= longest_bytes_) return cut_short(offset);
    file_.require(offset, size, "an event");
    longest_bytes_ = std::max(longest_bytes_, size);
    samples_ = offset + layout_.header_bytes;
    next_event_ = offset + size;
    return true;
  }

  bool cut_short(std::uint64_t offset) {
    warn(fmt::format("byte {}: the last event is cut short, so its {} bytes are left out", offset,
                     file_.size_bytes() - offset));
    return false;
  }

  Samples fetch(std::uint64_t first, std::size_t count) override {
    return read_samples(file_, samples_ + first * layout_.type.bytes, count, layout_.type);
  }

  BinaryFile file_;
  Layout layout_;
  std::uint64_t next_event_;
  std::uint64_t samples_ = 0;
  std::uint64_t longest_bytes_ = 0;
  Event event_;
};

class WaveDumpReader : public EventReader {
 public:
  explicit WaveDumpReader(BinaryFile file)
      : EventReader(std::move(file), "CAEN WaveDump binary", {0, kHeaderBytes, kUint16}) {}

 private:
  static constexpr std::uint32_t kHeaderBytes = 24;

  Event parse(ByteView header, std::uint64_t offset) override {
    const auto size = little_endian<std::uint32_t>(header, 0);
    const auto channel = little_endian<std::uint32_t>(header, 12);
    if (offset == 0) channel_ = channel;
    if (size <= kHeaderBytes || size % 2 != 0 || channel >= kMaxChannels || channel != channel_) {
      throw file().error(
          offset, "not a WaveDump event's header (size {}, channel {}): {}", size, channel,
          offset == 0 ? "if it was saved without headers, set input.format to uint16 or int16"
                      : "the file is damaged");
    }
    const std::uint32_t count = (size - kHeaderBytes) / 2;
    if (offset == 0) check_sample_type(std::min<std::uint32_t>(count, 256));
    return {{.sample_count = count,
             .channel = static_cast<int>(channel),
             .timestamp = little_endian<std::uint32_t>(header, 20)}};
  }

  // Nothing in the header tells the x742's floats, or an 8-bit board's bytes, from 16-bit codes.
  void check_sample_type(std::size_t count) {
    const auto codes = std::get<Codes>(read_samples(file(), kHeaderBytes, count, kUint16));
    std::size_t like_exponent[2] = {};  // As the upper half of a float from 2 to 8192.
    for (std::size_t i = 0; i < count; ++i) {
      if (codes[i] >= 0x4000 && codes[i] < 0x4600) ++like_exponent[i % 2];
    }
    if (like_exponent[1] > count * 3 / 8 && like_exponent[0] < count / 8) {
      throw file().error(kHeaderBytes, "float samples, as x742 boards write, are not supported");
    }
    if (*std::max_element(codes.begin(), codes.end()) >= 1 << 14) {
      warn("codes exceed 14 bits; the bytes of an 8-bit board would be misread in pairs");
    }
  }

  std::uint32_t channel_ = 0;
};

class WaveDump2Reader : public EventReader {
 public:
  WaveDump2Reader(BinaryFile file, bool counts_channels)
      : EventReader(std::move(file), "CAEN WaveDump 2 binary",
                    {0, counts_channels ? 28U : 24U, kFloat32}) {}

 private:
  Event parse(ByteView header, std::uint64_t offset) override {
    const auto count = little_endian<std::uint32_t>(header, 12);
    const auto period_ns = little_endian<std::uint64_t>(header, 16);
    const std::uint32_t channels =
        header.size() > 24 ? little_endian<std::uint32_t>(header, 24) : 1;
    if (offset == 0) period_ns_ = period_ns;
    if (count == 0 || period_ns == 0 || period_ns > 1'000'000 || period_ns != period_ns_ ||
        channels == 0 || channels > kMaxChannels) {
      throw file().error(
          offset, "not a WaveDump 2 event's header ({} samples, {} ns, {} channels): {}", count,
          period_ns, channels,
          offset == 0 ? "nor does it start as CoMPASS's do; set input.format" : "it is damaged");
    }
    return {{.sample_count = count,
             .period_s = static_cast<double>(period_ns) / 1e9,
             .timestamp = little_endian<std::uint64_t>(header, 4)},
            channels};
  }

  std::uint64_t period_ns_ = 0;
};

class CompassReader : public EventReader {
 public:
  CompassReader(BinaryFile file, std::uint64_t header_bytes)
      : EventReader(std::move(file), "CAEN CoMPASS binary", {2, header_bytes, kUint16}) {}

 private:
  Event parse(ByteView header, std::uint64_t offset) override {
    const auto board = little_endian<std::uint16_t>(header, 0);
    const auto channel = little_endian<std::uint16_t>(header, 2);
    const auto time_ps = little_endian<std::uint64_t>(header, 4);
    if (channel >= kMaxChannels) throw file().error(offset + 2, "damaged: channel {}", channel);
    if (board_ && board != board_) warn("several boards' channels share their numbers here");
    board_ = board;
    return {{.sample_count = little_endian<std::uint32_t>(header, header.size() - 4),
             .channel = channel,
             .trigger_s = static_cast<double>(time_ps) / 1e12,
             .timestamp = time_ps}};
  }

  std::optional<std::uint16_t> board_;
};

}  // namespace

Reader open_wavedump(BinaryFile file) { return std::make_unique<WaveDumpReader>(std::move(file)); }

Reader open_wavedump2(BinaryFile file) {
  // A count of channels or the first sample: read as a float, a count would be under 1e-41.
  const auto word = little_endian<std::uint32_t>(file.read(0, 28, "an event's header"), 24);
  return std::make_unique<WaveDump2Reader>(std::move(file), word > 0 && word <= kMaxChannels);
}

Reader open_compass(BinaryFile file) {
  const auto flags = little_endian<std::uint16_t>(file.read(0, 2, "the header"), 0);
  if (flags >> 4 != 0xcae) throw file.error(0, "not a CoMPASS 2 file: it lacks the word 0xCAEx");
  if ((flags & 8) == 0) throw file.error(0, "this CoMPASS file was saved without waveforms");
  const std::uint64_t energy_bytes =
      (flags & 1 ? 2 : 0) + (flags & 2 ? 8 : 0) + (flags & 4 ? 2 : 0);
  return std::make_unique<CompassReader>(std::move(file), 21 + energy_bytes);
}

}  // namespace daqloop::formats::digitizer

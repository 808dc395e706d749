#include <algorithm>
#include <cmath>

#include "daqloop/formats/digitizer/readers.hpp"
#include "daqloop/formats/text_cells.hpp"

namespace daqloop::formats::digitizer {
namespace {

constexpr std::uint64_t kDescriptorBytes = 346;
constexpr std::uint64_t kTriggerBytes = 16;

class LecroyReader : public TraceReader {
 public:
  LecroyReader(BinaryFile file, std::uint64_t base)
      : TraceReader(file.name(), "LeCroy trace"), file_(std::move(file)), base_(base) {
    file_.require(base_, kDescriptorBytes, "the descriptor");
    const auto order = field<std::uint16_t>(34);
    if (order > 1) throw file_.error(base_ + 34, "damaged: byte order {}", order);
    type_.big_endian = order == 0;
    const auto width = field<std::uint16_t>(32);
    if (width > 1) throw file_.error(base_ + 32, "damaged: sample type {}", width);
    type_.bytes = width + 1;
    locate_blocks();
    read_axes();
  }

 private:
  template <class Number>
  Number number_at(std::uint64_t offset) {
    Bytes bytes = file_.read(offset, sizeof(Number), "the header");
    if (type_.big_endian) std::reverse(bytes.begin(), bytes.end());
    const auto value = little_endian<Number>(bytes, 0);
    if (!std::isfinite(value)) throw file_.error(offset, "damaged: {} in the header", value);
    return value;
  }
  template <class Number>
  Number field(std::uint64_t offset) {
    return number_at<Number>(base_ + offset);
  }
  std::uint64_t length(std::uint64_t offset) { return field<std::uint32_t>(offset); }

  void locate_blocks() {
    if (length(36) < kDescriptorBytes) {
      throw file_.error(base_ + 36, "damaged: a descriptor of {} bytes", length(36));
    }
    triggers_ = base_ + length(36) + length(40);
    samples_ = triggers_ + length(48) + length(52);
    const std::uint64_t total = length(116);
    file_.require(samples_, total * type_.bytes, "the samples");
    if (length(60) != 0 && length(60) != total * type_.bytes) {
      throw file_.error(base_ + 60, "{} bytes do not match {} samples of {} bits", length(60),
                        total, 8 * type_.bytes);
    }
    segments_ = std::max<std::uint64_t>(length(144), 1);
    if (total == 0 || total % segments_ != 0) {
      throw file_.error(base_ + 116, "{} samples do not make {} segments", total, segments_);
    }
    if (segments_ > 1 && length(48) < segments_ * kTriggerBytes) {
      throw file_.error(base_ + 48, "{} bytes cannot hold the trigger times of {} segments",
                        length(48), segments_);
    }
    trace_.sample_count = total / segments_;
    if (length(64) != 0) warn("the second array of samples is left out");
  }

  void read_axes() {
    const auto gain = field<float>(156);
    if (gain == 0) throw file_.error(base_ + 156, "damaged: the gain is 0");
    const auto unit = field<std::uint8_t>(196);
    if (unit == 'V' || unit == 0) {
      trace_.scale = Scale{gain, -field<float>(160)};
    } else {
      warn("the vertical unit is not volts, so the codes have no scale");
    }
    const auto period = field<float>(176);
    if (period <= 0) throw file_.error(base_ + 176, "damaged: a period of {} s", period);
    // Through its shortest decimal, so that 1 ns is not 0.99999997 ns.
    trace_.period_s = parse_number(fmt::format("{}", period), '.');
    first_start_s_ = field<double>(180);
    const auto source = field<std::uint16_t>(344);
    trace_.channel = source < 8 ? source + 1 : 0;
  }

  void restart() override { next_segment_ = 0; }

  std::optional<Trace> advance() override {
    if (next_segment_ == segments_) return std::nullopt;
    trace_.start_s = first_start_s_;
    if (segments_ > 1) {
      const std::uint64_t offset = triggers_ + next_segment_ * kTriggerBytes;
      trace_.trigger_s = number_at<double>(offset);
      // The descriptor's own offset is that of the first segment.
      if (next_segment_ > 0) trace_.start_s = number_at<double>(offset + 8);
    }
    ++next_segment_;
    return trace_;
  }

  Samples fetch(std::uint64_t first, std::size_t count) override {
    const std::uint64_t index = (next_segment_ - 1) * trace_.sample_count + first;
    return read_samples(file_, samples_ + index * type_.bytes, count, type_);
  }

  BinaryFile file_;
  std::uint64_t base_;
  NumberType type_;
  std::uint64_t triggers_ = 0;
  std::uint64_t samples_ = 0;
  std::uint64_t segments_ = 0;
  std::uint64_t next_segment_ = 0;
  double first_start_s_ = 0;
  Trace trace_;
};

}  // namespace

std::optional<std::size_t> find_lecroy_descriptor(std::string_view start) {
  const std::size_t at = start.substr(0, 64).find(std::string_view("WAVEDESC\0", 9));
  return at == std::string_view::npos ? std::nullopt : std::optional(at);
}

Reader open_lecroy(BinaryFile file) {
  const std::optional<std::size_t> base = find_lecroy_descriptor(read_start(file));
  if (!base) throw file.error(0, "not a LeCroy .trc file: WAVEDESC is missing");
  return std::make_unique<LecroyReader>(std::move(file), *base);
}

}  // namespace daqloop::formats::digitizer

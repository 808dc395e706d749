#include "daqloop/reference/digitizer/suppressor.hpp"

#include <algorithm>

namespace daqloop::reference::digitizer {
namespace {

// A record, and the longest that it can take to learn that it has ended.
constexpr std::size_t kRememberedSamples = 2048;

}  // namespace

void Suppressor::take(const Sample& sample) {
  recent_.push_back(sample);
  if (recent_.size() > kRememberedSamples) recent_.pop_front();
  ++taken_;
  const std::int64_t needed = raw_ ? 1 : settings_.consecutive;
  run_ = (raw_ ? sample.captured : sample.value > sample.level.threshold) ? run_ + 1 : 0;
  if (run_ >= needed) keep(taken_ - needed - settings_.pre, taken_ + settings_.post);
  if (!open_) return;

  send_whole_records();
  const std::int64_t next_begin = taken_ + 1 - needed - settings_.pre;  // At the earliest.
  if (next_begin - open_->end >= std::max<std::int64_t>(settings_.merge_gap, 1)) {
    send_record(open_->end, 0);
    open_.reset();
  }
}

void Suppressor::end() {
  if (!open_) return;
  open_->end = std::min(open_->end, taken_);
  send_record(open_->end, open_->end == taken_ ? kCutAtEnd : 0);
}

// A range that is still open is near enough to merge.
void Suppressor::keep(std::int64_t begin, std::int64_t end) {
  if (!open_) open_ = Range{.begin = std::max<std::int64_t>(begin, 0)};
  open_->end = end;
}

void Suppressor::send_whole_records() {
  while (open_) {
    const std::int64_t limit = open_->begin - open_->begin % 32 + kMaxRecordSamples;
    if (limit >= std::min(open_->end, taken_)) return;
    send_record(limit, kContinues);
    open_ = Range{limit, open_->end, true};
  }
}

void Suppressor::send_record(std::int64_t end, std::uint16_t flags) {
  const Range range = open_.value_or(Range{});
  const auto at = [&](std::int64_t number) -> const Sample& {
    return recent_.at(recent_.size() - (taken_ - number));
  };
  if (range.begin == 0) flags |= kCutAtStart;
  if (range.continued) flags |= kContinued;
  const Sample& first = at(range.begin);
  output_.records.push_back({.position = first.position,
                             .age = first.age,
                             .baseline = first.level.baseline,
                             .samples = static_cast<std::uint16_t>(end - range.begin),
                             .flags = flags});
  for (std::int64_t number = range.begin; number < end; ++number) {
    output_.samples.push_back(static_cast<std::uint16_t>(at(number).value));
  }
}

}  // namespace daqloop::reference::digitizer

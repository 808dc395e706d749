#include "daqloop/reference/digitizer/peak_finder.hpp"

#include <algorithm>

namespace daqloop::reference::digitizer {
namespace {

constexpr std::size_t kPeaksPerClock = 2;

}  // namespace

void PeakFinder::take(const Sample& sample) {
  recent_[taken_ % recent_.size()] = sample;
  if (++taken_ <= n_ + 2 + reach()) return;
  step();
  if (n_ % settings_.clock_samples == 0) close_clock();
}

void PeakFinder::end() {
  while (n_ < taken_) {
    step();
    if (n_ % settings_.clock_samples == 0 && n_ < taken_) close_clock();
  }
  if (held_) {
    held_->flags |= kCutAtEnd;
    confirmed_.push_back(*held_);
  }
  close_clock();
}

const Sample& PeakFinder::at(std::int64_t number) const {
  return recent_[std::clamp<std::int64_t>(number, 0, taken_ - 1) % recent_.size()];
}

std::int64_t PeakFinder::sum_around(std::int64_t number) const {
  std::int64_t sum = 0;
  for (std::int64_t i = number - reach(); i <= number + reach(); ++i) sum += at(i).value;
  return sum;
}

bool PeakFinder::is_place_of_turn() const {
  const auto turns = [&](std::int64_t i) {
    return y(i + 1) - y(i - 1) > 0 && y(i + 2) - y(i) <= 0;
  };
  const bool next_is_higher = n_ + 1 < taken_ && y(1) > y(0);
  return (turns(0) && !next_is_higher) || (n_ > 0 && turns(-1) && y(0) > y(-1));
}

void PeakFinder::step() {
  if (n_ == 0) {
    sums_ = {0, sum_around(-2), sum_around(-1), sum_around(0), sum_around(1)};
    low_ = sum_around(0);
  }
  sums_ = {sums_[1], sums_[2], sums_[3], sums_[4], sum_around(n_ + 2)};

  const Sample& sample = at(n_);
  const bool above = y(0) > std::int64_t{settings_.smoothing} * sample.level.threshold;
  above_from_start_ = above_from_start_ && above;
  std::optional<Peak> candidate;
  if (above && is_place_of_turn()) {
    candidate = {.position = sample.position, .age = sample.age, .baseline = sample.level.baseline};
    std::copy_n(sums_.begin(), candidate->sums.size(), candidate->sums.begin());
    if (above_from_start_) candidate->flags |= kCutAtStart;
    if (n_ + 1 + reach() >= taken_) candidate->flags |= kCutAtEnd;
    for (std::int64_t i = n_ - reach(); i <= n_ + reach(); ++i) {
      if (at(i).value == settings_.full_scale) candidate->flags |= kClipped;
    }
  }
  if (settings_.hysteresis > 0) {
    apply_hysteresis(sample, candidate);
  } else if (candidate) {
    confirmed_.push_back(*candidate);
  }
  ++n_;
}

void PeakFinder::apply_hysteresis(const Sample& sample, const std::optional<Peak>& candidate) {
  const std::int64_t width = settings_.smoothing;
  const std::int64_t swing = width * settings_.hysteresis;
  if (y(0) <= width * sample.level.baseline >> 8 || (held_ && y(0) + swing <= held_->sums[2])) {
    if (held_) confirmed_.push_back(*held_);
    held_.reset();
    low_ = y(0);
  }
  if (!held_) low_ = std::min(low_, y(0));
  if (candidate && (held_ ? y(0) > held_->sums[2] : y(0) >= low_ + swing)) held_ = candidate;
}

void PeakFinder::close_clock() {
  if (confirmed_.size() > kPeaksPerClock) {
    confirmed_[kPeaksPerClock - 1].left_out =
        static_cast<std::uint16_t>(confirmed_.size() - kPeaksPerClock);
    confirmed_.resize(kPeaksPerClock);
  }
  peaks_.insert(peaks_.end(), confirmed_.begin(), confirmed_.end());
  confirmed_.clear();
}

}  // namespace daqloop::reference::digitizer

#include "daqloop/reference/digitizer/integrator.hpp"

#include <algorithm>

namespace daqloop::reference::digitizer {
namespace {

constexpr std::uint32_t kShortestSpan = 32;

}  // namespace

bool Integrator::announce(const Train& train) {
  if (latest_ && train.gate_position < latest_->gate_position + settings_.delay + kShortestSpan) {
    return false;
  }
  latest_ = train;
  return true;
}

std::uint64_t Integrator::start_of(const Period& period) const {
  return period.train.gate_position + settings_.delay +
         ((period.place * settings_.period + 32768) >> 16);
}

void Integrator::take(const Sample& sample) {
  if (latest_ && sample.position == latest_->gate_position + settings_.delay) {
    period_ = Period{.train = *latest_};
  }
  if (!period_ || sample.position < start_of(*period_)) return;

  const std::uint64_t offset = sample.position - start_of(*period_);
  const auto is_in = [&](const Window& window) {
    return offset >= window.start && offset < window.stop;
  };
  if (is_in(settings_.noise)) period_->noise_sum += sample.value;
  if (is_in(settings_.pulse)) {
    period_->pulse_sum += sample.value;
    period_->clipped = period_->clipped || sample.value == settings_.full_scale;
  }
  if (offset + 1 < std::max({kShortestSpan, settings_.noise.stop, settings_.pulse.stop})) return;

  report(*period_);
  period_ = Period{.train = period_->train, .place = period_->place + 1};
  if (period_->place == period_->train.pulses) period_.reset();
}

void Integrator::report(const Period& period) {
  const std::int64_t difference =
      period.pulse_sum * settings_.noise.length() - period.noise_sum * settings_.pulse.length();
  const std::int64_t half = std::int64_t{1} << (settings_.shift - 1);
  energies_.push_back({
      .position = start_of(period),
      .value = (difference * settings_.factor + half) >> settings_.shift,
      .age = static_cast<std::uint32_t>(
          std::min<std::uint64_t>(start_of(period) - period.train.gate_position, kNoGate)),
      .pulse_number = static_cast<std::uint32_t>(period.train.first_pulse_number + period.place),
      .train_number = static_cast<std::uint16_t>(period.train.number),
      .place = static_cast<std::uint16_t>(period.place),
      .flags = period.clipped ? kClipped : std::uint16_t{0},
  });
}

}  // namespace daqloop::reference::digitizer

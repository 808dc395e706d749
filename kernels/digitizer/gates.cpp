#include "daqloop/kernels/digitizer/gates.hpp"

namespace daqloop::kernels::digitizer {
namespace {

constexpr std::uint32_t kShortestPeriodSamples = 32;

}  // namespace

void forget_gates(std::vector<std::int64_t>& gates, std::int64_t position) {
  const auto later = std::upper_bound(gates.begin(), gates.end(), position);
  if (later != gates.begin()) gates.erase(gates.begin(), later - 1);
}

Trains::Trains(const Settings& settings)
    : settings_(settings),
      period_samples_(
          std::max({kShortestPeriodSamples, settings.noise.stop, settings.pulse.stop})) {}

void Trains::advance(std::span<const Gate> gates, std::int64_t end, bool ends_trace,
                     std::vector<Periods>& due) {
  for (const Gate& gate : gates) start(gate);
  for (Train& train : running_) {
    const std::uint32_t count = periods_within(train, std::min(end, train.cut_off));
    if (count == 0) continue;
    train.next.earlier = due.empty() ? 0 : due.back().earlier + due.back().count;
    due.emplace_back(train.next).count = count;
    train.next.first_place += count;
    train.next.count -= count;
  }
  std::erase_if(running_, [&](const Train& train) { return ends_trace || train.cut_off <= end; });
  if (ends_trace) deaf_until_ = 0;
}

void Trains::start(const Gate& gate) {
  const auto position = static_cast<std::int64_t>(gate.position);
  const std::uint32_t pulses = gate.pulses == 0 ? settings_.pulses : gate.pulses;
  if (position >= deaf_until_) {
    const std::int64_t first_period = position + settings_.delay;
    if (!running_.empty()) running_.back().cut_off = first_period;
    running_.push_back({{.gate = position,
                         .first_pulse_number = pulse_number_,
                         .count = pulses,
                         .train_number = train_number_}});
    deaf_until_ = first_period + kShortestPeriodSamples;
  }
  pulse_number_ += pulses;
  ++train_number_;
}

std::uint32_t Trains::periods_within(const Train& train, std::int64_t end) const {
  // No train is 2^32 samples long, and the cap keeps the shift from overflowing.
  const std::int64_t latest_start =
      std::min(end - period_samples_ - train.next.gate - settings_.delay, std::int64_t{1} << 32);
  if (latest_start < 0) return 0;
  const std::int64_t places = ((latest_start << 16) + 32767) / settings_.period + 1;
  return static_cast<std::uint32_t>(
      std::min<std::int64_t>(places - train.next.first_place, train.next.count));
}

}  // namespace daqloop::kernels::digitizer

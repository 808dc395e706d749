#pragma once
#include <vector>

#include "daqloop/kernels/digitizer/rules.hpp"

// What the host works out from the gates alone, for both back ends.
namespace daqloop::kernels::digitizer {

/// Drops the gates that give no age at `position` or later.
void forget_gates(std::vector<std::int64_t>& gates, std::int64_t position);

/// Says which periods are reported, as soon as their samples are there.
class Trains {
 public:
  explicit Trains(const Settings& settings);

  /// A period that is not yet due starts less than this many samples before the newest one.
  [[nodiscard]] std::int64_t history_samples() const { return period_samples_; }

  /// Takes one trace's gates up to the position `end`, and appends the periods that are now due.
  void advance(std::span<const Gate> gates, std::int64_t end, bool ends_trace,
               std::vector<Periods>& due);

 private:
  struct Train {
    Periods next;  ///< Its count is that of all periods still to come.
    std::int64_t cut_off = INT64_MAX;
  };

  void start(const Gate& gate);
  [[nodiscard]] std::uint32_t periods_within(const Train& train, std::int64_t end) const;

  Settings settings_;
  std::int64_t period_samples_;  ///< That a period needs, from its start.
  std::vector<Train> running_;
  std::int64_t deaf_until_ = 0;
  std::uint32_t pulse_number_ = 0;
  std::uint16_t train_number_ = 0;
};

}  // namespace daqloop::kernels::digitizer

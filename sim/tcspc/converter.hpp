#pragma once
#include <cstdint>
#include <vector>

namespace daqloop::sim::tcspc {

/// The time-to-digital converter, whose bins span one laser period and need not be equal.
class Converter {
 public:
  /// `differential_rms` is the spread of the bins' widths, as a fraction of up to 0.3.
  /// `integral_bins` is the amplitude of a sine, one period long, by which their edges lie late.
  Converter(std::uint64_t seed, double differential_rms, double integral_bins);

  /// `time_bins` is in ideal bins, in [0, kBins).
  [[nodiscard]] std::uint16_t code(double time_bins) const {
    auto bin = static_cast<std::uint16_t>(time_bins);
    if (edges_.empty()) return bin;
    for (bin = first_guess_[bin]; time_bins >= edges_[bin + 1];) ++bin;
    return bin;
  }

 private:
  std::vector<double> edges_;  // Empty for an ideal converter.
  std::vector<std::uint16_t> first_guess_;
};

}  // namespace daqloop::sim::tcspc

#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "daqloop/host/digitizer/analyzer.hpp"

namespace daqloop::host::digitizer {

/// A histogram that needs no range. Its bins' width is a power of two, with an edge at 0, and is
/// the finest that holds every value so far. So it does not depend on their order.
class Spectrum {
 public:
  Spectrum(std::size_t max_bins, double finest_width);

  void add(double value);  ///< Leaves out what is not finite.

  [[nodiscard]] double first_edge() const;
  [[nodiscard]] double bin_width() const;
  /// From the lowest bin with a count to the highest.
  [[nodiscard]] std::vector<std::uint64_t> counts() const;
};

/// Of one channel, in the units of Measurement.
struct Spectra {
  Spectra();
  /// A measurement with any flag is counted, and stays out of the spectra.
  void add(const Measurement& measurement);

  Spectrum flight;
  Spectrum amplitude;
  Spectrum energy;
  std::uint64_t flagged = 0;
};

}  // namespace daqloop::host::digitizer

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
  /// At least 2 bins. `finest_width` is rounded up to a power of two.
  Spectrum(std::size_t max_bins, double finest_width);

  void add(double value);  ///< Leaves out what is not finite.

  [[nodiscard]] double first_edge() const;
  [[nodiscard]] double bin_width() const;
  /// From the lowest bin with a count to the highest.
  [[nodiscard]] std::vector<std::uint64_t> counts() const;

 private:
  [[nodiscard]] bool is_empty() const { return last_ < first_; }
  [[nodiscard]] std::size_t slot(std::int64_t bin) const;
  [[nodiscard]] std::int64_t bin_of(double value) const;
  void make_room(double value);
  void double_width();

  std::int64_t max_bins_;
  double width_;
  std::int64_t first_ = 0;  // Bins are numbered from the one that starts at 0.
  std::int64_t last_ = -1;
  std::vector<std::uint64_t> ring_;  // By bin modulo its size, so the range grows either way.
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

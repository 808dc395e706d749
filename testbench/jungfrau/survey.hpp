#pragma once
#include <memory>

#include "daqloop/core/jungfrau/image.hpp"
#include "daqloop/testbench/jungfrau/setup.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::jungfrau {

/// A run's pictures and totals, in bounded memory: an image, a map of gain stages, spectra, and the
/// counts of markers and bytes. Pictures and spectra rest on a sample of the frames.
class Survey {
 public:
  /// `setup` must outlive it.
  explicit Survey(const Setup& setup);
  ~Survey();

  void see_frame(Words words);
  void see_image(const Image& image);
  /// Adds figures, tables and metrics, but no check, and not the metric `frames`.
  void conclude(Findings& findings) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace daqloop::testbench::jungfrau

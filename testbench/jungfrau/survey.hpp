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
  /// `setup` must outlive it. The sample is spread evenly over `frames`; if that is 0, it thins out
  /// as the run goes on.
  explicit Survey(const Setup& setup, std::uint64_t frames = 0);
  ~Survey();

  void see_frame(Words words);
  void see_image(const Image& image);
  /// Adds figures, tables and metrics, but no check, and not the metric `frames`.
  void conclude(Findings& findings) const;

  /// Of one module, in the sample.
  struct Shares {
    std::uint64_t pixels = 0;  ///< That came.
    std::uint64_t invalid = 0;
    std::uint64_t negative = 0;  ///< In stage 0, and over kNegativeAdu below their pedestal.
  };
  static constexpr double kNegativeAdu = 150;  // About six times the noise.
  /// `module` counts the taken ones.
  [[nodiscard]] Shares shares(std::size_t module) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace daqloop::testbench::jungfrau

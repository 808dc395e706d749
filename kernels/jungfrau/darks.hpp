#pragma once
#include <memory>

#include "daqloop/core/jungfrau/settings.hpp"
#include "daqloop/kernels/backend.hpp"

namespace daqloop::kernels::jungfrau {

using namespace daqloop::jungfrau;

/// The stage that most of one module's words show: 0, 1 or 2. Lost and invalid words do not count,
/// and a tie goes to the lower stage.
std::size_t usual_stage(Words module);

/// One module's pedestals, noise and mask, from dark frames in any order of stages. One thread
/// only.
class DarkRun {
 public:
  virtual ~DarkRun() = default;
  /// One frame of kPixels words, taken in this stage. The words may change once it returns.
  virtual void add(Words frame, std::size_t stage) = 0;
  /// From the frames so far. Its gains are empty.
  virtual Calibration maps(const MaskRules& rules) = 0;
};

std::unique_ptr<DarkRun> make_dark_run(Backend backend);

}  // namespace daqloop::kernels::jungfrau

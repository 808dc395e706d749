#pragma once
#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>

namespace daqloop::formats::optical {

struct StackShape {
  std::size_t frames = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  double frame_rate_hz = 0;  ///< 0 if unknown.
  double pixel_mm = 0;
};

/// Writes a stack of floats, of any size, that ImageJ opens. `fill` is asked for each frame in
/// turn. The file appears whole or not at all. Throws MachineError on failure.
void write_tiff_stack(const std::filesystem::path& path, const StackShape& shape,
                      const std::function<void(std::size_t frame, std::span<float>)>& fill);

}  // namespace daqloop::formats::optical

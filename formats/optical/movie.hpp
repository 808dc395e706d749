#pragma once
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace daqloop::formats::optical {

struct MovieInfo {
  enum class Samples { uint8, uint16, other };  ///< Other: signed, wider, or floating-point.

  std::string format;  ///< In words: "ImageJ TIFF".
  std::size_t frames = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  Samples samples = Samples::uint16;
  double frame_rate_hz = 0;  ///< 0 where the file does not say.
  double pixel_mm = 0;
  std::vector<std::filesystem::path> files;  ///< All that are read.
  std::vector<std::string> notes;            ///< Sentences on what was assumed or left out.
};

struct MovieOptions {
  /// How the axes of an array are ordered, where its format does not say.
  enum class Axes { automatic, time_first, time_last };
  Axes axes = Axes::automatic;
  int channel = -1;  ///< Which camera or channel, from 0, if there are several; -1 if not chosen.
};

/// A recorded video of at least one frame and one pixel. It is never held in memory as a whole.
class Movie {
 public:
  virtual ~Movie() = default;
  [[nodiscard]] virtual const MovieInfo& info() const = 0;
  /// [row][column], as stored, so floats may be NaN. Fastest in order. Throws InputError for
  /// damage.
  virtual void read(std::size_t frame, std::span<double> samples) = 0;
};

/// A TIFF, PNG or .npy file, a folder of TIFF or PNG frames, or SciMedia's .rsh, .gsh or .gsd. A
/// single image is one frame. Throws InputError, which names the file, the place and the cause.
std::unique_ptr<Movie> open_movie(const std::filesystem::path& path,
                                  const MovieOptions& options = {});

}  // namespace daqloop::formats::optical

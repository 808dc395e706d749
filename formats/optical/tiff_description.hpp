#pragma once
#include <cstddef>
#include <string>
#include <vector>

#include "daqloop/formats/optical/tiff_file.hpp"

namespace daqloop::formats::optical {

/// What ImageJ, OME or tifffile say about a stack, in its first page's description.
struct TiffDescription {
  std::string format = "TIFF";
  std::size_t planes = 0;  ///< Of all channels together; 0 if not said.
  std::size_t channels = 1;
  std::size_t channel_step = 1;  ///< Plane p is of channel p / channel_step % channels.
  bool repeats = false;          ///< More such stacks may follow in the file.
  bool several_files = false;    ///< Some of the planes are in other files.
  bool palette_is_for_display = false;
  bool rows_are_frames = false;  ///< So tifffile stores a video of one pixel.
  double frame_rate_hz = 0;
  double pixel_mm = 0;
  std::vector<std::string> notes;
};

/// Of the selected page. Throws InputError for damage, and for a stack that is not one video.
TiffDescription describe_stack(const TiffFile& file, const TiffLayout& layout);

}  // namespace daqloop::formats::optical

#pragma once
#include "daqloop/formats/jungfrau/frames.hpp"

namespace daqloop::formats::jungfrau {

struct Master {
  Run run;
  std::uint64_t frames_per_part = 0;  ///< 0 if there is no limit.
};

/// The receiver's JSON master file. Throws InputError for a mode that is not supported.
Master read_master(const std::filesystem::path& file);

}  // namespace daqloop::formats::jungfrau

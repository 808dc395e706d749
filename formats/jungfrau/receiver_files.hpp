#pragma once
#include "daqloop/formats/jungfrau/frames.hpp"

// Runs whose frames are spread over several files.
namespace daqloop::formats::jungfrau {

/// From the master file, or from any of the .raw files, with or without a master file.
std::unique_ptr<FrameReader> open_receiver_files(const std::filesystem::path& file);
/// From any part of NAME_000000.dat, NAME_000001.dat...
std::unique_ptr<FrameReader> open_dat_files(const std::filesystem::path& file);
bool has_receiver_name(const std::filesystem::path& file);

}  // namespace daqloop::formats::jungfrau

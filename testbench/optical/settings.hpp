#pragma once
#include "daqloop/core/parameters.hpp"
#include "daqloop/host/optical/maps.hpp"
#include "daqloop/host/optical/video_filter.hpp"

// What scenarios and `process` both say of the host's work.
namespace daqloop::testbench::optical {

/// `filter.*`, `drift.*`, `maps.*`, `input.polarity` and `host.memory_mb`.
ParameterTable analysis_parameters();
/// Throws InputError for values that do not go together.
void validate_analysis(const Parameters& parameters);

std::size_t memory_bytes(const Parameters& parameters);
/// Its tile gets half of the memory.
host::optical::VideoFilter::Plan filter_plan(const Parameters& parameters, kernels::Backend backend,
                                             int threads);
/// But for the frame rate, the pixel size and the threads.
host::optical::MapSettings map_settings(const Parameters& parameters);
/// For the raw video, and as much again for the filtered one: an eighth of the memory.
host::optical::Room video_room(const Parameters& parameters, const std::filesystem::path& scratch);
/// Half of the memory: the filter's, once that has gone.
host::optical::Room map_room(const Parameters& parameters, const std::filesystem::path& scratch);

}  // namespace daqloop::testbench::optical

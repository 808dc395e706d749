#pragma once
#include <filesystem>

#include "daqloop/core/parameters.hpp"
#include "daqloop/kernels/backend.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::tcspc {

ParameterTable process_parameters();

/// Fits one recording. Values found from the data, such as the window, are written back into
/// `parameters`. Throws InputError for a bad file or setting.
Findings process_file(const std::filesystem::path& file, Parameters& parameters,
                      kernels::Backend backend, int threads);

}  // namespace daqloop::testbench::tcspc

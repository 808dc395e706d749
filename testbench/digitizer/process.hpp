#pragma once
#include <filesystem>

#include "daqloop/core/parameters.hpp"
#include "daqloop/kernels/backend.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench::digitizer {

ParameterTable process_parameters();
Findings process_file(const std::filesystem::path& file, Parameters& parameters,
                      kernels::Backend backend, int threads);

}  // namespace daqloop::testbench::digitizer

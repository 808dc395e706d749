#pragma once
#include "daqloop/testbench/process_job.hpp"

namespace daqloop::testbench::optical {

ParameterTable process_parameters();
Findings process(const ProcessJob& job, Parameters& parameters);

}  // namespace daqloop::testbench::optical

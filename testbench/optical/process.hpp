#pragma once
#include "daqloop/testbench/process_job.hpp"

namespace daqloop::testbench::optical {

ParameterTable process_parameters();
/// Writes the job's data file, and beside it the TIFF video if that is asked for.
Findings process(const ProcessJob& job, Parameters& parameters);
Streaming streaming();

}  // namespace daqloop::testbench::optical

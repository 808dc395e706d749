#pragma once
#include <filesystem>

#include "daqloop/testbench/optical/subject.hpp"

// A recording as the camera's subject.
namespace daqloop::testbench::optical {

/// How a recording is read and masked, for `process` and for scenarios: `input.*`, but for
/// `input.polarity`, and `mask.*`.
ParameterTable recording_parameters();
/// Has no examiners. Writes what it takes from the file, or assumes, back into the parameters, and
/// says so in `notes`. Throws InputError.
Subject recorded_subject(const std::filesystem::path& path, Parameters& parameters,
                         std::vector<std::string>& notes);

}  // namespace daqloop::testbench::optical

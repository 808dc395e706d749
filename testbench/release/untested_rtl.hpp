#pragma once
#include <filesystem>

#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// Says what the verdict does not cover: the files of `rtl` that ran in no case, and the user's
/// synchronizers, which get no random delays.
void note_untested_rtl(const std::filesystem::path& rtl, Outcome& outcome);

}  // namespace daqloop::testbench

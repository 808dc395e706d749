#pragma once
#include <filesystem>
#include <string>

#include "daqloop/testbench/case.hpp"

namespace daqloop::testbench {

/// One word for a POSIX shell, whatever the text holds.
std::string shell_word(std::string_view text);

/// The command that runs this case alone, from the current folder. Its results go below
/// `case_folder`, so that they replace none of this run's.
std::string replay_command(const Case& planned, const Chain& chain,
                           const std::filesystem::path& case_folder);

}  // namespace daqloop::testbench

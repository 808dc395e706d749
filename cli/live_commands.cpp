#include "daqloop/cli/command.hpp"

namespace daqloop::cli {

std::vector<CommandEntry> live_commands() { return {}; }

}  // namespace daqloop::cli

#include "daqloop/cli/command.hpp"

namespace daqloop::cli {

std::vector<CommandEntry> mutation_commands() { return {}; }

}  // namespace daqloop::cli

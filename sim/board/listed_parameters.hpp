#pragma once
#include <string>
#include <vector>

#include "daqloop/sim/board/file_list.hpp"
#include "daqloop/sim/board/sources.hpp"

namespace daqloop::sim {

/// The -G flags for those of a list's parameters that this board's top has. Throws InputError for
/// one that differs from the recipe's, or that no top has. `files` are this board's, and
/// `all_files` those of every board.
std::vector<std::string> listed_parameter_flags(const std::vector<ListedParameter>& listed,
                                                const BoardRecipe& recipe,
                                                const std::vector<SourceFile>& files,
                                                const std::vector<SourceFile>& all_files);

}  // namespace daqloop::sim

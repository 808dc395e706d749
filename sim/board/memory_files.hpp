#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "daqloop/sim/board/sources.hpp"

// The files that the user's RTL loads with $readmemh and $readmemb. They are part of the firmware,
// so they are hashed and built into the board, which then reads no other.
namespace daqloop::sim {

bool reads_memories(const std::vector<SourceFile>& files);

/// Each under the name by which the RTL can ask for it. `root` is the user's folder or file list.
/// Throws InputError if one name stands for two files.
std::vector<SourceFile> find_memory_files(const std::vector<SourceFile>& files,
                                          const std::filesystem::path& root);

/// C++ that serves them to a library that is linked with --wrap=fopen.
std::string memory_server(const std::vector<SourceFile>& memories);

}  // namespace daqloop::sim

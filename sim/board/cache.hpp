#pragma once
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace daqloop::sim {

/// SHA-256, in hexadecimal, over the parts and their lengths.
std::string hash_of(const std::vector<std::string>& parts);

/// As sha256sum prints it. Throws InputError if the file cannot be read.
std::string sha256_of_file(const std::filesystem::path& path);

/// Makes a file in the empty folder that it is given, and returns its path.
using MakeFile = std::function<std::filesystem::path(const std::filesystem::path& folder)>;

/// The cached file of this name. If there is none, one of the processes that ask makes it while
/// the others wait. It appears whole or not at all. Throws MachineError if the cache is unusable.
std::filesystem::path cached_file(const std::string& name, const MakeFile& make);

}  // namespace daqloop::sim

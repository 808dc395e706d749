#pragma once
#include <filesystem>
#include <string>
#include <vector>

namespace daqloop::sim {

struct ListWord {
  std::string text;
  std::string place;  ///< "FILE: line N".
};

/// A file list's words, without comments and quoting, and with variables expanded.
std::vector<ListWord> read_list_words(const std::filesystem::path& path);

}  // namespace daqloop::sim

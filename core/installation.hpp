#pragma once
#include <filesystem>
#include <set>

namespace daqloop {

/// Where a program that adds chains has its files. It is set before any command runs, and stays
/// empty in our own programs.
struct Installation {
  std::filesystem::path root;                  ///< For install_root().
  std::set<std::filesystem::path> own_suites;  ///< These take the shipped suite's place.

  static Installation& current() {
    static Installation installation;
    return installation;
  }
};

}  // namespace daqloop

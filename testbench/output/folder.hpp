#pragma once
#include <filesystem>
#include <set>

#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// Makes the folder. Throws InputError if it cannot be written to, so that no work is wasted.
void prepare_output(const std::filesystem::path& folder);

/// Writes each file whole, and result.json last.
void write_output(const std::filesystem::path& folder, const Outcome& outcome);

/// Hands out case names that differ from each other, and that can name a folder or an HDF5 group.
class CaseNames {
 public:
  std::string unique(const std::string& wanted);

 private:
  std::set<std::string> taken_;
};

}  // namespace daqloop::testbench

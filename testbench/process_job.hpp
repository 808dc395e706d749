#pragma once
#include <filesystem>
#include <vector>

#include "daqloop/host/ranks.hpp"
#include "daqloop/kernels/backend.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// One recording for `process`.
struct ProcessJob {
  std::filesystem::path file;
  kernels::Backend backend = kernels::Backend::cpu;
  int threads = 1;
  /// For a chain with a Streaming: the file to write, in a folder that exists, and whose share.
  std::filesystem::path data_file;
  host::Rank rank;
};

/// For a chain whose results are too large to keep. It writes each recording's data.h5 itself, in
/// the place of Findings::arrays, and ranks share its work.
struct Streaming {
  std::vector<std::filesystem::path> (*recordings)(const std::vector<std::filesystem::path>& files);
  /// Makes one data file of those of the ranks.
  void (*join)(const std::vector<std::filesystem::path>& parts, const std::filesystem::path& file);
  /// How a metric of the ranks becomes the recording's.
  double (*combine)(const std::string& metric, const std::vector<double>& of_ranks);
};

}  // namespace daqloop::testbench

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
/// the place of Findings::arrays. Any of the functions may be null.
struct Streaming {
  /// Keeps one file of each recording.
  std::vector<std::filesystem::path> (*recordings)(const std::vector<std::filesystem::path>& files);
  /// Makes one data file of those of the ranks. Without it, several ranks are refused.
  void (*join)(const std::vector<std::filesystem::path>& parts, const std::filesystem::path& file);
  /// How a metric of the ranks becomes the recording's.
  double (*combine)(const std::string& metric, const std::vector<double>& of_ranks);
  bool takes_folders = false;  ///< A folder may be a recording.
  /// An interrupted recording leaves nothing of use, so the program need not wait for it to stop.
  bool may_be_abandoned = false;
  /// Before anything is read: sets aside whatever else an earlier run left in the output folder.
  void (*set_aside)(const std::filesystem::path& out,
                    const std::vector<std::filesystem::path>& inputs) = nullptr;
};

}  // namespace daqloop::testbench

#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace daqloop::testbench {

/// The data.h5 files of a run whose chain writes them itself. An earlier run's become
/// data.h5.previous at once, so that none passes for this run's, even after a crash. One that is an
/// input stays where it is until all has been read.
class DataFiles {
 public:
  DataFiles(std::string command, std::vector<std::filesystem::path> inputs)
      : command_(std::move(command)), inputs_(std::move(inputs)) {}

  /// Clears the place of FOLDER/data.h5, and returns the file to write for it. Several processes
  /// may do so at once.
  std::filesystem::path claim(const std::filesystem::path& folder);
  /// Once nothing more will be read. Puts the written files in place, and removes those that they
  /// replace, with their parts, if this command wrote those too, they were no inputs, and the run
  /// is `complete`.
  void settle(bool complete = true);

  /// The name of a rank's part. It differs between launches, so that an old data.h5, under
  /// whatever name, never points at new parts.
  static std::string part_name(std::size_t rank, const std::string& launch);

 private:
  void set_aside(const std::filesystem::path& file) const;
  void remove_parts(const std::filesystem::path& folder,
                    const std::vector<std::filesystem::path>& names) const;

  std::string command_;
  std::vector<std::filesystem::path> inputs_;
  std::map<std::filesystem::path, bool> holds_input_;  // By folder.
};

}  // namespace daqloop::testbench

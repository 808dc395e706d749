#pragma once
#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daqloop/core/channel.hpp"

namespace daqloop {

/// A program and its arguments. No shell is involved, so users' text stays text.
using Command = std::vector<std::string>;

struct CommandResult {
  int status = 0;      ///< The exit status, or 128 plus the signal that ended it.
  std::string output;  ///< Standard output and standard error, as they came.
};

std::optional<std::filesystem::path> find_program(std::string_view name);

/// Runs a command to its end, in `folder` if given. Throws MachineError if it cannot start.
CommandResult run_command(const Command& command, const std::filesystem::path& folder = {});

/// A helper process, reached through a Channel. It is killed on destruction.
class ChildProcess {
 public:
  /// The child's standard output joins our standard error. Throws MachineError if it cannot start.
  explicit ChildProcess(const Command& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  Channel& channel() { return channel_; }
  /// Ends the child if it still runs, and says how it ended ("signal 11 (Segmentation fault)").
  std::string stop();

  /// For the child: its end of the channel. From this call on it dies with the thread that
  /// started it.
  static Channel channel_to_parent();

 private:
  Channel channel_;
  pid_t id_ = -1;
};

}  // namespace daqloop

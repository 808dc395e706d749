#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// A hidden list in each --out, of who wrote its files. It knows a file by its size and time, so it
// follows one that is renamed, and forgets one that is edited.
namespace daqloop::testbench {

struct Writer {
  std::string command;
  bool has_ended = true;  ///< Or else the run was cut short.
};

/// Nothing for a file that is absent, or not as a command left it.
std::optional<Writer> writer_of(const std::filesystem::path& file);

/// Enters `pending`, which are about to be renamed, and what has appeared in `folder` and in its
/// cases and figures `since` the command began.
void enter_in_ledger(const std::filesystem::path& folder, const Writer& writer,
                     std::filesystem::file_time_type since,
                     const std::vector<std::filesystem::path>& pending);

}  // namespace daqloop::testbench

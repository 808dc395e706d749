#pragma once
#include <filesystem>
#include <set>

#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// Under whatever name.
bool is_among(const std::filesystem::path& file, const std::vector<std::filesystem::path>& inputs);

/// Makes the folder. Throws InputError if it cannot be written to, so that no work is wasted.
void prepare_output(const std::filesystem::path& folder);

/// NAME.previous; or NAME.unfinished for a file of a run that did not end, which must not push out
/// that of the last whole one.
std::filesystem::path aside_name(const std::filesystem::path& file);
/// The same, made longer until it is none of `inputs`.
std::filesystem::path aside_name(const std::filesystem::path& file,
                                 const std::vector<std::filesystem::path>& inputs);
/// Renames a file of an earlier run to that, so that it is neither lost nor taken for new.
/// What has that name gives way, unless it is to be kept.
void set_aside(const std::filesystem::path& file,
               const std::vector<std::filesystem::path>& inputs = {});
/// Gives a file a name that nothing has or will take, NAME.kept or NAME.kept-2, and returns it.
/// Empty if there is no such file.
std::filesystem::path keep(const std::filesystem::path& file);
/// Sets aside a file that `command` is about to replace. It keeps one that is the user's, and a
/// board's data, which only the next `receive` may push out.
void make_way(const std::filesystem::path& file, std::string_view command = "",
              const std::vector<std::filesystem::path>& inputs = {});

/// Sets aside the files that hold a verdict: if this run fails early, no old pass stands for it.
/// Throws InputError if that would touch one of `inputs`.
void set_aside_verdict(const std::filesystem::path& folder,
                       const std::vector<std::filesystem::path>& inputs = {});
/// The same for the tables and text files that an earlier write_output() wrote, unless they have
/// been changed since, or are among `inputs`.
void set_aside_side_files(const std::filesystem::path& folder,
                          const std::vector<std::filesystem::path>& inputs);
/// Adds whatever in a setting could name a file.
void add_inputs(const Value& value, std::vector<std::filesystem::path>& inputs);

/// Writes each file whole, and result.json last. Sets aside what is in the way, but throws
/// InputError, and changes nothing, if that is one of the outcome's inputs.
void write_output(const std::filesystem::path& folder, const Outcome& outcome);

/// Hands out case names that differ from each other, and that can name a folder or an HDF5 group.
class CaseNames {
 public:
  std::string unique(const std::string& wanted);

 private:
  std::set<std::string> taken_;
};

}  // namespace daqloop::testbench

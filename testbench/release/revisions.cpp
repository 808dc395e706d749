#include "daqloop/testbench/release/revisions.hpp"

#include <optional>
#include <set>

#include "daqloop/core/process.hpp"
#include "daqloop/sim/board/cache.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

// The last line, since warnings come before it. Empty if git fails.
std::string ask_git(const fs::path& folder, Command arguments) {
  arguments.insert(arguments.begin(), {"git", "-C", folder.string()});
  CommandResult result = run_command(arguments);
  if (result.status != 0 || result.output.empty()) return {};
  result.output.pop_back();
  return result.output.substr(result.output.rfind('\n') + 1);
}

// By content, not by `git status`: that calls an ignored or "assume-unchanged" file clean.
std::optional<Revision> revision_of(const fs::path& path) {
  std::error_code gone;
  const fs::path file = fs::canonical(path, gone);
  if (gone) return std::nullopt;
  const fs::path folder = file.parent_path();
  const std::string name = "./" + file.filename().string();
  const std::string commit = ask_git(folder, {"rev-parse", "--verify", "HEAD"});
  if (commit.empty()) return std::nullopt;
  const std::string committed = ask_git(folder, {"rev-parse", "--verify", commit + ":" + name});
  return Revision{commit, committed.empty() || committed != ask_git(folder, {"hash-object", name})};
}

}  // namespace

void note_revisions(Outcome& outcome) {
  std::set<std::pair<std::string, std::string>> files;
  for (const Result& result : outcome.results) {
    for (const sim::RtlFile& file : result.rtl_files) {
      if (file.is_users) files.emplace(file.path, file.sha256);
    }
  }
  if (files.empty()) return;
  const bool has_git = find_program("git").has_value();
  report::Table table{"Files", {"File", "SHA-256", "Commit"}};
  for (const auto& [path, sha256] : files) {
    std::optional<Revision> revision = has_git ? revision_of(path) : std::nullopt;
    std::string commit = has_git ? "none" : "unknown: git is not installed";
    if (revision) {
      // git sees the file as it is now, which need not be what ran.
      if (sim::sha256_of_file(path) != sha256) revision->modified = true;
      commit = revision->commit + (revision->modified ? ", modified" : "");
      Revision& noted = outcome.revisions.try_emplace(path, *revision).first->second;
      noted.modified = noted.modified || revision->modified;
    }
    table.rows.push_back({path, sha256, commit});
  }
  outcome.sections.push_back({.title = "Your RTL", .tables = {std::move(table)}});
}

}  // namespace daqloop::testbench

#include "daqloop/testbench/output/ledger.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <fstream>
#include <map>
#include <utility>

#include "daqloop/core/files.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLedger = ".written-files";
constexpr std::string_view kFirstLine = "daqloop-written-files-1";

using Stamp = std::pair<std::int64_t, std::uintmax_t>;
using Entries = std::map<Stamp, Writer>;

std::optional<Stamp> stamp_of(const fs::path& file) {
  std::error_code absent;
  const std::uintmax_t size_bytes = fs::file_size(file, absent);
  if (absent) return std::nullopt;
  return Stamp(fs::last_write_time(file, absent).time_since_epoch().count(), size_bytes);
}

// Read once, since a suite asks about thousands of files.
const Entries& entries_in(const fs::path& folder) {
  thread_local std::pair<fs::path, std::optional<Stamp>> known;
  thread_local Entries entries;
  const fs::path ledger = fs::absolute(folder / kLedger);
  if (std::exchange(known, {ledger, stamp_of(ledger)}) == known) return entries;
  entries.clear();
  std::ifstream list(ledger);
  std::string line;
  if (!std::getline(list, line) || line != kFirstLine) return entries;
  Stamp stamp;
  for (Writer writer; list >> stamp.first >> stamp.second >> writer.has_ended >> std::ws &&
                      std::getline(list, writer.command);)
    entries[stamp] = writer;
  return entries;
}

std::vector<fs::path> names_in(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), fs::directory_iterator()};
}

}  // namespace

std::optional<Writer> writer_of(const fs::path& file) {
  const std::optional<Stamp> stamp = stamp_of(file);
  if (!stamp) return std::nullopt;
  const fs::path folder = fs::absolute(file).parent_path();
  const fs::path above = folder.parent_path();
  std::error_code absent;
  const Entries& entries = entries_in(exists(folder / kLedger, absent) ? folder
                                      : above.filename() == "cases"    ? above.parent_path()
                                                                       : above);
  const auto found = entries.find(*stamp);
  return found != entries.end() ? std::optional(found->second) : std::nullopt;
}

void enter_in_ledger(const fs::path& folder, const Writer& writer, fs::file_time_type since,
                     const std::vector<fs::path>& pending) {
  std::vector<fs::path> files = names_in(folder);
  std::vector<fs::path> below = names_in(folder / "cases");
  below.push_back(folder / "figures");
  for (const fs::path& each : below) {
    for (fs::path& file : names_in(each)) files.push_back(std::move(file));
  }
  // A file server's clock may be ahead of ours.
  const fs::file_time_type now =
      pending.empty() ? fs::file_time_type::clock::now() : fs::last_write_time(pending.back());
  const Entries& earlier = entries_in(folder);
  Entries entries;
  for (const fs::path& file : files) {
    const std::optional<Stamp> stamp = stamp_of(file);
    if (!stamp) continue;
    if (stamp->first >= since.time_since_epoch().count() &&
        stamp->first <= now.time_since_epoch().count()) {
      entries[*stamp] = writer;
    } else if (const auto found = earlier.find(*stamp); found != earlier.end()) {
      entries.insert(*found);
    }
  }
  for (const fs::path& file : pending) entries[stamp_of(file).value_or(Stamp())] = writer;
  std::string list = fmt::format("{}\n", kFirstLine);
  for (const auto& [stamp, entry] : entries)
    list +=
        fmt::format("{} {} {:d} {}\n", stamp.first, stamp.second, entry.has_ended, entry.command);
  write_file(folder / kLedger, list);
}

}  // namespace daqloop::testbench

#include "daqloop/testbench/output/data_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daqloop/formats/hdf5_node.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/ledger.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kData = "data.h5";
constexpr const char* kWaiting = ".data.h5.new";
constexpr const char* kPartPrefix = "data-rank";

// A run that was killed leaves hidden files, which can be huge.
void remove_unfinished(const fs::path& folder) {
  std::error_code ignored;
  fs::remove(folder / kWaiting, ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if ((name.starts_with(".data.h5.") || name.starts_with("..data.h5.")) &&
        name.ends_with(".partial")) {
      fs::remove(entry, ignored);
    }
  }
}

}  // namespace

fs::path DataFiles::claim(const fs::path& folder) {
  holds_input_[folder] = is_among(folder / kData, inputs_);
  remove_unfinished(folder);
  if (holds_input_[folder]) return folder / kWaiting;
  set_aside(folder / kData);
  return folder / kData;
}

void DataFiles::settle(bool complete) {
  for (const auto& [folder, holds_input] : holds_input_) {
    const fs::path file = folder / kData;
    if (holds_input) {
      if (complete || fs::exists(folder / kWaiting)) set_aside(file);
      if (fs::exists(folder / kWaiting)) fs::rename(folder / kWaiting, file);
    } else if (complete && fs::exists(file)) {
      for (const fs::path& earlier : {aside_name(file, inputs_), folder / "data.h5.unfinished"}) {
        if (is_among(earlier, inputs_) || writer_of(earlier).value_or(Writer()).command != command_)
          continue;
        const std::vector<fs::path> parts = formats::hdf5_sources(earlier);
        std::error_code ignored;
        if (fs::remove(earlier, ignored)) remove_parts(folder, parts);
      }
    }
  }
}

std::string DataFiles::part_name(std::size_t rank, const std::string& launch) {
  return fmt::format("{}{}-{}.h5", kPartPrefix, rank, launch);
}

void DataFiles::set_aside(const fs::path& file) const {
  const fs::path previous = aside_name(file, inputs_);
  std::vector<fs::path> orphans = formats::hdf5_sources(previous);
  const bool is_known = writer_of(previous).has_value();  // Or else it is kept, with its parts.
  make_way(file, command_, inputs_);
  if (!is_known) return;
  for (const fs::path& needed : formats::hdf5_sources(previous)) std::erase(orphans, needed);
  remove_parts(file.parent_path(), orphans);
}

void DataFiles::remove_parts(const fs::path& folder, const std::vector<fs::path>& names) const {
  for (const fs::path& name : names) {
    const bool is_ours = !name.has_parent_path() && name.string().starts_with(kPartPrefix);
    std::error_code ignored;
    if (is_ours && !is_among(folder / name, inputs_)) fs::remove(folder / name, ignored);
  }
}

}  // namespace daqloop::testbench

#include "daqloop/formats/optical/scimedia_header.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "daqloop/formats/optical/readers.hpp"
#include "daqloop/formats/text_cells.hpp"

namespace daqloop::formats::optical {

namespace fs = std::filesystem;

fs::path find_file(const std::vector<fs::path>& files, const std::string& name) {
  fs::path found;
  const std::string lower = lower_case(name);
  for (const fs::path& file : files) {
    if (file.filename() == name) return file;
    if (lower_case(file.filename().string()) == lower) found = file;
  }
  return found;
}

ScimediaHeader::ScimediaHeader(const fs::path& path) : path_(path), text_(path) {
  bool in_list = false;
  for (const auto& [number, line] : text_.lines()) {
    const std::string_view text = trim(line);
    if (in_list) {
      listed_.push_back({number, text.substr(text.find_last_of("/\\") + 1)});
      continue;
    }
    in_list = lower_case(text).starts_with("data-file-list");
    // A line such as "//x=128/y=100" holds several.
    for (const std::string_view pair :
         text.starts_with("//") ? split_cells(text, '/') : std::vector{text}) {
      const std::size_t mark = pair.find_first_of("=:");
      if (mark == std::string_view::npos) continue;
      values_.emplace(lower_case(trim(pair.substr(0, mark))),
                      TextLine{number, trim(pair.substr(mark + 1))});
    }
  }
}

const TextLine* ScimediaHeader::find(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    const auto [first, end] = values_.equal_range(key);
    for (auto other = first; other != end; ++other) {
      if (other->second.text != first->second.text) {
        throw text_.error(other->second.number, "{} differs from that in line {}", key,
                          first->second.number);
      }
    }
    if (first != end) return &first->second;
  }
  return nullptr;
}

std::optional<std::size_t> ScimediaHeader::count(
    std::initializer_list<std::string_view> keys) const {
  const TextLine* line = find(keys);
  if (line == nullptr) return std::nullopt;
  if (line->text.empty() || line->text.size() > 9 || !trim(line->text, "0123456789").empty()) {
    throw text_.error(line->number, "{} is not a count", excerpt(line->text));
  }
  return std::stoul(std::string(line->text));
}

double ScimediaHeader::frame_rate_hz() const {
  const TextLine* rate = find({"frame rate (hz)"});
  const TextLine* line = rate != nullptr ? rate : find({"sample_time", "sampling time"});
  if (line == nullptr) return 0;
  const std::size_t end =
      std::min(line->text.size(), line->text.find_first_not_of("0123456789.,eE+-"));
  const double value = parse_lone_number(line->text.substr(0, end)).value_or(0);
  const std::string unit = lower_case(trim(line->text.substr(end)));
  const double per_second = unit.empty() || unit == "msec" || unit == "ms" ? 1e3
                            : unit == "usec" || unit == "us"               ? 1e6
                            : unit == "sec" || unit == "s"                 ? 1
                                                                           : 0;
  const double rate_hz = rate == nullptr                ? per_second / value
                         : unit.empty() || unit == "hz" ? value
                                                        : 0;
  if (rate_hz < 0 || !std::isnormal(rate_hz)) {
    throw text_.error(line->number, "{} is not a {}", excerpt(line->text),
                      rate != nullptr ? "frame rate" : "sampling time");
  }
  return rate_hz;
}

std::vector<fs::path> ScimediaHeader::data_files(std::vector<std::string>& notes) const {
  if (listed_.size() < 2)
    throw InputError("{}: no .rsm and .rsd files follow a line 'Data-File-List'", text_.name());
  const std::vector<fs::path> beside = files_in(path_.parent_path());
  const std::string old_stem = fs::path(listed_[0].text).stem().string();
  const std::string stem = path_.stem().string();
  // The header's own name comes first: the listed one may by now be another recording's.
  const bool renamed =
      lower_case(stem) != lower_case(old_stem) && !find_file(beside, stem + ".rsm").empty();
  if (renamed)
    notes.push_back(
        fmt::format("The header lists files named {}; those named like the header are read.",
                    excerpt(old_stem)));
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const auto& [line, listed] : listed_) {
    std::string name(listed);
    const char* expected = files.empty() ? ".rsm" : ".rsd";
    if (extension_of(name) != expected)
      throw text_.error(line, "{} is not the name of a {} file", excerpt(name), expected);
    if (renamed && name.starts_with(old_stem)) name.replace(0, old_stem.size(), stem);
    files.push_back(find_file(beside, name));
    if (files.back().empty())
      throw text_.error(line, "the data file {} is missing from the header's folder", name);
    if (!seen.insert(files.back()).second) throw text_.error(line, "{} is listed twice", name);
  }
  return files;
}

}  // namespace daqloop::formats::optical

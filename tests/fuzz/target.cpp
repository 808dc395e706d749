#include "fuzz/target.hpp"

#include <fstream>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"

namespace daqloop::fuzz {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view kDivider = "|>|<|";

}  // namespace

const std::vector<Target>& all_targets() {
  static const std::vector<Target> all = [] {
    std::vector<Target> targets;
    for (const auto& group : {datagram_targets(), recording_targets(), description_targets(),
                              setting_targets(), report_targets()})
      targets.insert(targets.end(), group.begin(), group.end());
    return targets;
  }();
  return all;
}

bool accepts(const Target& target, std::string_view input) {
  static const TemporaryFolder folder;
  for (const fs::directory_entry& left : fs::directory_iterator(folder.path()))
    fs::remove_all(left);
  try {
    target.parse(input, folder.path());
    return true;
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(folder.path().string()) != std::string_view::npos)
      return false;
    throw std::logic_error(std::string("this refusal names no file: ") + error.what());
  }
}

std::size_t take_choice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return choice;
}

std::string joined(const std::vector<std::string>& parts) {
  std::string whole;
  for (const std::string& part : parts) whole.append(part).append(kDivider);
  return whole.substr(0, whole.size() - kDivider.size());
}

std::vector<std::string_view> parts_of(std::string_view input, std::size_t at_least) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = input.find(kDivider)) != std::string_view::npos;) {
    parts.push_back(input.substr(0, end));
    input.remove_prefix(end + kDivider.size());
  }
  parts.push_back(input);
  if (parts.size() < at_least) parts.resize(at_least);
  return parts;
}

Seeds after(char choice, Seeds seeds) {
  for (std::string& seed : seeds) seed.insert(0, 1, choice);
  return seeds;
}

Seeds operator+(Seeds first, const Seeds& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string kept_inside(std::string_view text) {
  std::string list(text);
  for (std::size_t at = 0; at < list.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\n// ") || rest.starts_with(" /* ") || rest.starts_with("*/") ||
        rest.starts_with("\\\n")) {
      at += rest.starts_with('*') || rest.starts_with('\\') ? 1 : 2;
    } else if (rest.starts_with('/') || rest.starts_with('\\') || rest.starts_with("..")) {
      list[at] = '_';
    }
  }
  return list;
}

void excusing(std::string_view start, const fs::path& file, const std::function<void()>& parse) {
  try {
    parse();
  } catch (const InputError& error) {
    if (!std::string_view(error.what()).starts_with(start)) throw;
    throw InputError("{}: {}", file.string(), error.what());
  }
}

fs::path saved(const fs::path& file, std::string_view content) {
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace daqloop::fuzz

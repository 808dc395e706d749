#pragma once
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace daqloop::fuzz {

using Seeds = std::vector<std::string>;

/// Parsers that share an input. Whatever the input, they must give a sound result or an InputError.
struct Target {
  std::string name;
  /// Each is accepted.
  Seeds (*seeds)();
  /// Its files go into `folder`, which is empty. Throws std::logic_error for an unsound result.
  void (*parse)(std::string_view input, const std::filesystem::path& folder);
};

std::vector<Target> datagram_targets();
std::vector<Target> recording_targets();
std::vector<Target> description_targets();
std::vector<Target> setting_targets();
std::vector<Target> report_targets();
const std::vector<Target>& all_targets();

/// False if the input is refused with a message that names one of its files. Any other exception
/// passes through.
bool accepts(const Target& target, std::string_view input);

inline void require(bool property, const char* statement) {
  if (!property) throw std::logic_error(std::string("it is not so that ") + statement);
}

/// Removes the first byte, with which an input chooses options.
std::size_t take_choice(std::string_view& input);
/// Several files or datagrams in one input.
std::string joined(const std::vector<std::string>& parts);
std::vector<std::string_view> parts_of(std::string_view input, std::size_t at_least = 1);
Seeds after(char choice, Seeds seeds);
Seeds operator+(Seeds first, const Seeds& second);
/// With no path that leaves the folder: a list that named "/" would have the whole machine
/// searched.
std::string kept_inside(std::string_view text);
/// A refusal that begins with `start` names its place rightly, though that is none of the files.
void excusing(std::string_view start, const std::filesystem::path& file,
              const std::function<void()>& parse);
std::filesystem::path saved(const std::filesystem::path& file, std::string_view content);

}  // namespace daqloop::fuzz

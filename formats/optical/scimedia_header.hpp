#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daqloop/formats/text_file.hpp"

namespace daqloop::formats::optical {

/// The text of a SciMedia .rsh or .gsh. Keys are asked for in lower case. A value that is there
/// but makes no sense throws InputError.
class ScimediaHeader {
 public:
  explicit ScimediaHeader(const std::filesystem::path& path);

  /// Of the first of these keys that is there.
  [[nodiscard]] std::optional<std::size_t> count(
      std::initializer_list<std::string_view> keys) const;
  /// 0 if not given.
  [[nodiscard]] double frame_rate_hz() const;
  /// The .rsm, then each .rsd. They lie beside the header, whatever folder it names, and may have
  /// been renamed along with it. Throws InputError for the first that is missing.
  [[nodiscard]] std::vector<std::filesystem::path> data_files(
      std::vector<std::string>& notes) const;

 private:
  [[nodiscard]] const TextLine* find(std::initializer_list<std::string_view> keys) const;

  std::filesystem::path path_;
  TextFile text_;
  std::multimap<std::string, TextLine, std::less<>> values_;
  std::vector<TextLine> listed_;
};

/// The one of `files` with this name, in another letter case if need be; empty if there is none.
std::filesystem::path find_file(const std::vector<std::filesystem::path>& files,
                                const std::string& name);

}  // namespace daqloop::formats::optical

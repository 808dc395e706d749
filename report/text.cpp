#include "daqloop/report/text.hpp"

#include <array>
#include <vector>

namespace daqloop::report {
namespace {

constexpr std::string_view kReplacement = "\xef\xbf\xbd";

bool is_printable(char32_t code) {
  if (code < 0x20) return code == '\t' || code == '\n' || code == '\r';
  const bool control = code >= 0x7f && code < 0xa0;
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return !control && !surrogate && code != 0xfffe && code != 0xffff && code <= 0x10ffff;
}

// Removes the first character from `text` and returns it, or its replacement.
std::string_view take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  bool complete = (lead < 0x80 || lead >= 0xc0) && lead < 0xf8 && length <= text.size();
  char32_t code = length == 1 ? lead : lead & (0x7fU >> length);
  for (std::size_t i = 1; complete && i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    complete = (next & 0xc0U) == 0x80;
    code = code << 6U | (next & 0x3fU);
  }
  const std::string_view character = text.substr(0, complete ? length : 1);
  text.remove_prefix(character.size());
  constexpr std::array<char32_t, 5> kLowestOfLength{0, 0, 0x80, 0x800, 0x10000};
  const bool valid = complete && code >= kLowestOfLength[length] && is_printable(code);
  return valid ? character : kReplacement;
}

std::vector<std::string_view> split_characters(std::string_view text) {
  std::vector<std::string_view> characters;
  while (!text.empty()) characters.push_back(take_character(text));
  return characters;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string result;
  for (const std::string_view character : split_characters(text)) {
    switch (character[0]) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      // In an attribute, XML would read these three as spaces.
      case '\t': result += "&#9;"; break;
      case '\n': result += "&#10;"; break;
      case '\r': result += "&#13;"; break;
      default: result += character;
    }
  }
  return result;
}

std::string escape_csv(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool formula = first != std::string_view::npos && text.find_first_of("=+-@") == first;
  std::string field = formula ? "'" : "";
  for (const std::string_view character : split_characters(text)) {
    field += character == "\"" ? "\"\"" : character;
  }
  // Some spreadsheets also split at semicolons and tabs.
  return field.find_first_of("\",;\t\r\n") == std::string::npos ? field : '"' + field + '"';
}

std::string shorten(std::string_view text, std::size_t characters) {
  const std::vector<std::string_view> all = split_characters(text);
  const std::size_t cut = all.size() > characters ? all.size() - characters + 1 : 0;
  const std::size_t cut_from = characters / 2;
  std::string result;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i < cut_from || i >= cut_from + cut) {
      result += all[i];
    } else if (i == cut_from) {
      result += "…";
    }
  }
  return result;
}

std::size_t count_characters(std::string_view text) { return split_characters(text).size(); }

std::string_view to_text(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kWords{"", "passed", "failed", "skipped"};
  return kWords.at(static_cast<std::size_t>(verdict));
}

}  // namespace daqloop::report

#include "daqloop/sim/board/definitions.hpp"

#include <algorithm>
#include <cctype>

namespace daqloop::sim {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

/// The next word from `at` on, outside comments and strings; empty at the end. Moves `at` past it.
std::string_view next_word(std::string_view text, std::size_t& at) {
  const auto skip_past = [&](std::string_view mark) {
    at = std::min(text.find(mark, at + 2), text.size()) + mark.size();
  };
  while (at < text.size() && !is_word_character(text[at])) {
    if (text.substr(at, 2) == "//") {
      skip_past("\n");
    } else if (text.substr(at, 2) == "/*") {
      skip_past("*/");
    } else if (text[at++] == '"') {
      while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
      ++at;
    }
  }
  const std::size_t begin = at = std::min(at, text.size());
  while (at < text.size() && is_word_character(text[at])) ++at;
  return text.substr(begin, at - begin);
}

}  // namespace

std::vector<Definition> definitions_in(std::string_view text) {
  std::vector<Definition> found;
  std::size_t at = 0;
  for (auto word = next_word(text, at); !word.empty(); word = next_word(text, at)) {
    if (word == "module" || word == "package") {
      const std::size_t begin = at - word.size();
      std::string_view name = next_word(text, at);
      if (name == "automatic" || name == "static") name = next_word(text, at);
      found.push_back({std::string(name), word == "package", begin, text.size()});
    } else if ((word == "endmodule" || word == "endpackage") && !found.empty()) {
      const std::size_t label = text.find_first_not_of(" \t", at);
      if (label != std::string_view::npos && text[label] == ':') next_word(text, at);
      found.back().end = at;
    }
  }
  return found;
}

void remove_definitions(std::string& text, const std::set<std::string>& names) {
  for (const Definition& definition : definitions_in(text)) {
    if (!names.contains(definition.name)) continue;
    for (std::size_t i = definition.begin; i < definition.end; ++i) {
      if (text[i] != '\n') text[i] = ' ';
    }
  }
}

std::set<std::string> words_in(std::string_view text) {
  std::set<std::string> words;
  std::size_t at = 0;
  for (auto word = next_word(text, at); !word.empty(); word = next_word(text, at))
    words.emplace(word);
  return words;
}

}  // namespace daqloop::sim

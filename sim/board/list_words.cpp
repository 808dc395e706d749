#include "daqloop/sim/board/list_words.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string_view>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"

namespace daqloop::sim {
namespace {

bool is_space(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

class Splitter {
 public:
  Splitter(std::string file, std::string_view text) : file_(std::move(file)), rest_(text) {}

  std::vector<ListWord> words() {
    std::vector<ListWord> found;
    while (!rest_.empty()) {
      if (is_space(rest_[0]) || rest_.starts_with("\\\n")) {
        skip(1);
      } else if (rest_.starts_with("//") || rest_[0] == '#' || rest_.starts_with("-- ")) {
        skip(rest_.find('\n'));
      } else if (rest_.starts_with("/*")) {
        const std::size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos) throw InputError("{}: /* is never closed", place());
        skip(end + 2);
      } else if (std::string text = word(); !text.empty()) {
        found.push_back({std::move(text), place()});
      }
    }
    return found;
  }

 private:
  [[nodiscard]] std::string place() const { return fmt::format("{}: line {}", file_, line_); }

  void skip(std::size_t count) {
    const std::string_view skipped = rest_.substr(0, count);
    line_ += std::count(skipped.begin(), skipped.end(), '\n');
    rest_.remove_prefix(skipped.size());
  }

  // At $NAME, ${NAME} or $(NAME).
  std::string variable() {
    const bool bracketed = rest_.starts_with("${") || rest_.starts_with("$(");
    const std::size_t begin = bracketed ? 2 : 1;
    std::size_t end = begin;
    while (end < rest_.size() &&
           (std::isalnum(static_cast<unsigned char>(rest_[end])) != 0 || rest_[end] == '_')) {
      ++end;
    }
    const std::string name(rest_.substr(begin, end - begin));
    if (name.empty() || (bracketed && rest_.substr(end, 1) != (rest_[1] == '{' ? "}" : ")"))) {
      throw InputError("{}: write a variable as $NAME or ${{NAME}}, and a plain $ as \\$", place());
    }
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) throw InputError("{}: the variable {} is not set", place(), name);
    skip(end + (bracketed ? 1 : 0));
    return value;
  }

  std::string word() {
    std::string text;
    char quote = 0;
    bool keeps_quotes = false;
    while (!rest_.empty() && rest_[0] != '\n' && !rest_.starts_with("\\\n") &&
           (quote != 0 || !is_space(rest_[0]))) {
      const char c = rest_[0];
      if (c == '$' && quote != '\'') {
        text += variable();
        continue;
      }
      // Other backslashes part the folders of a Windows path, and other apostrophes are in 8'hff.
      if (c == '\\' && rest_.find_first_of("\"' $", 1) == 1) {
        skip(1);
        text += rest_[0];
      } else if (quote != 0 && c == quote) {
        quote = 0;
        if (keeps_quotes) text += c;
      } else if (quote == 0 &&
                 (c == '"' || (c == '\'' && (text.empty() || rest_.starts_with("'\""))))) {
        quote = c;
        keeps_quotes = c == '"' && text.starts_with("+define+") && text.ends_with('=');
        if (keeps_quotes) text += c;
      } else {
        text += c;
      }
      skip(1);
    }
    if (quote != 0) throw InputError("{}: {} is never closed", place(), quote);
    return text;
  }

  std::string file_;
  std::string_view rest_;
  std::ptrdiff_t line_ = 1;
};

}  // namespace

std::vector<ListWord> read_list_words(const std::filesystem::path& path) {
  const std::string stored = read_file(path, 16 << 20);
  if (stored.find('\0') != std::string::npos) {
    throw InputError("{}: is not a file list in UTF-8 or ASCII text", path.string());
  }
  std::string text;
  for (std::size_t i = stored.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < stored.size(); ++i) {
    if (stored.compare(i, 2, "\r\n") != 0) text += stored[i] == '\r' ? '\n' : stored[i];
  }
  return Splitter(path.string(), text).words();
}

}  // namespace daqloop::sim

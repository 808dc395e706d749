#pragma once
#include <string_view>
#include <vector>

#include "daqloop/sim/board/definitions.hpp"

namespace daqloop::sim {

/// The tokens of a file, and where its groups and statements end. They point into the text.
class Statements {
 public:
  explicit Statements(std::string_view text) : tokens_(tokens_in(text)) {}

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  /// Empty outside the file.
  std::string_view operator[](std::size_t at) const { return at < size() ? tokens_[at] : ""; }

  /// The place after the token that closes the one at `at`.
  [[nodiscard]] std::size_t after_group(std::size_t at, std::string_view open = "(",
                                        std::string_view close = ")") const {
    for (int depth = 0; at < size(); ++at) {
      if (tokens_[at] == open) ++depth;
      if (tokens_[at] == close && --depth <= 0) return at + 1;
    }
    return size();
  }

  [[nodiscard]] std::size_t after_label(std::size_t at) const {
    return (*this)[at] == ":" ? at + 2 : at;
  }

  /// The place after the procedural statement that starts at `at`.
  [[nodiscard]] std::size_t after_statement(std::size_t at) const {
    const Statements& tokens = *this;
    for (int cases = 0; at < size();) {
      const std::string_view word = tokens[at++];
      if (word == "case" || word == "casez" || word == "casex") ++cases;
      if (word == "endcase" && --cases <= 0) return at;
      if (cases > 0) continue;
      if (word == ";") return at;
      if (word == "begin") return after_label(after_group(at - 1, "begin", "end"));
      if (word == "(") at = after_group(at - 1);
      if (word == "if") {
        at = after_statement(after_group(at));
        if (tokens[at] != "else") return at;
      }
    }
    return size();
  }

 private:
  std::vector<std::string_view> tokens_;
};

}  // namespace daqloop::sim

#include "daqloop/testbench/mutate/sites.hpp"

#include <algorithm>
#include <cstdint>

namespace daqloop::testbench::mutation {
namespace {

constexpr std::string_view kAssignments = "= <= += -= *= /= %= &= |= ^= <<= >>= <<<= >>>=";
constexpr std::string_view kAssertions = "assert assume cover restrict";
constexpr std::string_view kEnds =
    "end endcase endfunction endtask endgenerate endmodule endpackage";

class Parser {
 public:
  Parser(const Tokens& tokens, const PortDirections& ports) : tokens_(tokens), ports_(ports) {}

  std::vector<Site> parse() && {
    while (!peek().empty()) item();
    return std::move(sites_);
  }

 private:
  [[nodiscard]] std::string_view token(std::size_t at) const {
    return at < tokens_.size() ? tokens_[at] : "";
  }
  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const { return token(at_ + ahead); }
  [[nodiscard]] bool is_at_end() const { return peek().empty() || is_any(peek(), kEnds); }
  bool take(std::string_view words) {
    const bool is_next = is_any(peek(), words);
    if (is_next) ++at_;
    return is_next;
  }
  /// The first of these words from `at` on that is in no bracket opened since.
  [[nodiscard]] std::size_t find(std::size_t at, std::string_view words,
                                 std::size_t end = SIZE_MAX) const {
    end = std::min(end, tokens_.size());
    for (; at < end && !is_any(tokens_[at], words); ++at) {
      if (opens(tokens_[at])) at = closer_of(tokens_, at);
    }
    return std::min(at, end);
  }
  void skip_past(std::string_view words) { at_ = find(at_, words) + 1; }
  void skip_group() {
    if (opens(peek())) at_ = closer_of(tokens_, at_) + 1;
  }
  void skip_label() {
    if (take(":")) ++at_;
  }
  // "@(posedge clk)", "@*" or "#1".
  void skip_timing() {
    if (take("@ #")) opens(peek()) ? skip_group() : (void)++at_;
  }
  [[nodiscard]] Tokens between(std::size_t first, std::size_t end) const {
    if (first >= end || end > tokens_.size()) return {};
    return {tokens_.data() + first, tokens_.data() + end};
  }

  void add(SiteKind kind, Tokens value, Tokens target = {}) {
    if (value.empty() || definition_.empty()) return;
    const std::string_view code = spanned(value.front(), value.back());
    sites_.push_back({kind, definition_, std::move(target), std::move(value), code});
  }
  void add_group(SiteKind kind) {
    const std::size_t first = at_ + 1;
    skip_group();
    add(kind, between(first, at_ - 1));
  }

  void item() {
    const std::string_view word = peek();
    if (take("module package")) {
      take("automatic static");
      definition_ = peek();
      is_package_ = word == "package";
      skip_past(";");
    } else if (take("begin") || take(kEnds)) {
      if (is_any(word, "endmodule endpackage")) definition_.clear();
      skip_label();
    } else if (take("if for case")) {  // They generate, so they are structure and not logic.
      skip_group();
    } else if (take("else generate default ; :")) {
      return;
    } else if (peek(1) == ":") {
      at_ += 2;
    } else if (take("always always_ff always_comb always_latch initial") ||
               is_any(word, kAssertions)) {
      statement();
    } else if (take("function task")) {
      skip_past(";");
      while (!is_at_end()) statement();
    } else if (take("property sequence covergroup class specify clocking interface program")) {
      skip_past("end" + std::string(word));

    } else if (take("assign")) {
      skip_timing();
      assignments(SiteKind::continuous, false);
    } else if (take(is_package_ ? "localparam parameter" : "localparam")) {
      assignments(SiteKind::constant, true);
    } else if (take("logic reg wire bit")) {
      declaration(word == "wire");
    } else if (word.starts_with('`')) {
      ++at_;
      skip_group();
    } else if (const auto module = ports_.find(std::string(word)); module != ports_.end()) {
      instance(module->second);
    } else {
      skip_past(";");
    }
  }

  void declaration(bool is_net) {
    take("signed unsigned");
    if (peek() == "[") {
      const std::size_t end = closer_of(tokens_, at_);
      add(SiteKind::range, between(at_ + 1, end), between(end + 1, end + 2));
    }
    assignments(is_net ? SiteKind::continuous : SiteKind::constant, true);
  }

  // "a = 1, b = 2;"
  void assignments(SiteKind kind, bool declares) {
    do {
      const std::size_t sign = find(at_, "= , ;");
      const std::size_t end = find(sign, ", ;");
      add(kind, between(sign + 1, end), between(declares ? sign - 1 : at_, sign));
      at_ = end;
    } while (take(","));
    ++at_;
  }

  void instance(const std::map<std::string, std::string>& directions) {
    const std::size_t end = find(at_, ";");
    for (; at_ < end; ++at_) {
      if (peek() != "." || peek(2) != "(") continue;
      const auto port = directions.find(std::string(peek(1)));
      if (port == directions.end() || port->second != "input") continue;
      add(SiteKind::value, between(at_ + 3, closer_of(tokens_, at_ + 2)), {peek(1)});
    }
  }

  // Unless it is at an end, it moves on.
  void statement() {
    if (is_at_end()) return;
    if (take("begin")) {
      skip_label();
      while (!is_at_end()) statement();
      if (take("end")) skip_label();
    } else if (is_any(peek(), "if case casez casex for while repeat foreach")) {
      control();
    } else if (take("unique unique0 priority forever")) {
      statement();
    } else if (is_any(peek(), "@ #")) {
      skip_timing();
      statement();
    } else if (take(kAssertions)) {
      const std::size_t earlier = sites_.size();
      at_ = find(at_, "(");
      skip_group();
      if (peek() != "else") statement();
      if (take("else")) statement();
      sites_.resize(earlier);
    } else if (is_name(peek()) && peek(1) == ":") {
      at_ += 2;
      statement();
    } else if (take("return")) {
      add(SiteKind::value, between(at_, find(at_, ";")));
      skip_past(";");
    } else if (peek().starts_with('`') && !is_any(peek(1), kAssignments) && peek(1) != "[") {
      ++at_;
      skip_group();
      take(";");
    } else {
      assignment();
    }
  }

  // One that leads to no assignment only guards assertions or messages.
  void control() {
    const std::size_t earlier = sites_.size();
    const std::string_view word = tokens_[at_++];
    const bool is_case = word.starts_with("case");
    if (word == "for") {
      const std::size_t first = find(at_ + 1, ";");
      add(SiteKind::constant, between(find(at_ + 1, "= ;") + 1, first));
      add(SiteKind::constant, between(first + 1, find(first + 1, ";")));
    }
    if (word == "if" || is_case) {
      add_group(is_case ? SiteKind::value : SiteKind::condition);
    } else {
      skip_group();
    }
    const std::size_t with_head = sites_.size();
    is_case ? case_items() : statement();
    if (word == "if" && take("else")) statement();
    if (sites_.size() == with_head) sites_.resize(earlier);
  }

  void case_items() {
    while (!is_at_end()) {
      take("default") ? (void)take(":") : skip_past(":");
      statement();
    }
    take("endcase");
  }

  void assignment() {
    const std::size_t first = at_;
    const std::size_t end = find(first, ";");
    const std::size_t sign = find(first, kAssignments, end);
    at_ = sign + 1;
    if (sign < end) skip_timing();
    const Tokens target = between(first, sign);
    const std::size_t earlier = sites_.size();
    if (!is_declaration(target)) add(SiteKind::statement, between(at_, end), target);
    if (sites_.size() > earlier)
      sites_.back().code = spanned(token(first), token(std::min(end, tokens_.size() - 1)));
    at_ = end + 1;
  }

  // Only after a type does a name follow another name or a range.
  static bool is_declaration(const Tokens& target) {
    return target.empty() ||
           std::adjacent_find(target.begin(), target.end(), [](auto first, auto second) {
             return (is_name(first) || first == "]") && is_name(second);
           }) != target.end();
  }

  const Tokens& tokens_;
  const PortDirections& ports_;
  std::size_t at_ = 0;
  std::string definition_;
  bool is_package_ = false;
  std::vector<Site> sites_;
};

}  // namespace

std::vector<Site> sites_in(const Tokens& tokens, const PortDirections& ports) {
  return Parser(tokens, ports).parse();
}

}  // namespace daqloop::testbench::mutation

#include "daqloop/testbench/foreign/fields.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace daqloop::testbench::foreign {
namespace {

constexpr std::uint64_t kLastAddress = 0xFFC;

// One text of a key, word by word.
class Words {
 public:
  Words(const Parameters& parameters, std::string key, std::string_view text)
      : parameters_(parameters), key_(std::move(key)), text_(text), rest_(text) {}

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) const {
    throw InputError("{}: {}: {:?}: {}", parameters_.origin(key_), key_, text_,
                     fmt::format(cause, std::forward<Args>(args)...));
  }

  bool ended() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t,"), rest_.size()));
    return rest_.empty();
  }

  bool take(std::string_view word) {
    if (ended() || !rest_.starts_with(word)) return false;
    if (is_letter(word.back()) && rest_.size() > word.size() && is_letter(rest_[word.size()]))
      return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  [[noreturn]] void want(std::string_view what) {
    if (ended()) refuse("{} is missing at its end", what);
    refuse("expected {} at {:?}", what, rest_);
  }

  std::uint64_t whole(std::string_view what, std::uint64_t most) {
    const int base = take_prefix("0x") || take_prefix("0X") ? 16 : take_prefix("0b") ? 2 : 10;
    const std::string_view word = next_word();
    std::string digits(word);
    std::erase(digits, '_');
    std::uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto [next, error] = std::from_chars(digits.data(), end, value, base);
    if (error != std::errc() || next != end) want(what);
    if (value > most) refuse("{} is over {} ({:#x})", what, most, most);
    rest_.remove_prefix(word.size());
    return value;
  }

  std::string name() {
    if (ended() || !is_letter(rest_.front())) want("a name");
    const std::string_view word = next_word();
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

  // A number, or one over another.
  double fraction() {
    const double above = real();
    const double value = take("/") ? above / real() : above;
    if (!std::isfinite(value)) refuse("a number is not finite");
    return value;
  }

  std::uint32_t address() {
    const std::uint64_t address = whole("a register's address", kLastAddress);
    if (address % 4 != 0) refuse("address {:#x} is no multiple of 4: it counts bytes", address);
    return static_cast<std::uint32_t>(address);
  }

 private:
  static bool is_letter(char sign) {
    return std::isalnum(static_cast<unsigned char>(sign)) != 0 || sign == '_';
  }

  [[nodiscard]] std::string_view next_word() const {
    return {rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_letter)};
  }

  bool take_prefix(std::string_view prefix) {
    if (ended() || !rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  double real() {
    double value = 0;
    if (!take("+") && ended()) want("a number");
    const auto [next, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) want("a number");
    rest_.remove_prefix(next - rest_.data());
    return value;
  }

  const Parameters& parameters_;
  std::string key_;
  std::string_view text_;
  std::string_view rest_;
};

void read_bit_range(Words& words, Term& term) {
  term.bits = static_cast<unsigned>(8 * term.bytes);
  if (!words.take("bits") && !words.take("bit")) return;
  const std::uint64_t high = words.whole("a bit's number", term.bits - 1);
  const std::uint64_t low = words.take(":") ? words.whole("the lower bit's number", high) : high;
  term.low_bit = static_cast<unsigned>(low);
  term.bits = static_cast<unsigned>(high - low + 1);
}

Term read_place(Words& words, const Container& container) {
  if (!words.take("bytes") && !words.take("byte")) words.want("\"byte N\" or \"bytes FIRST-LAST\"");
  const std::uint64_t first = words.whole("a byte's offset", UINT16_MAX);
  const std::uint64_t last = words.take("-") ? words.whole("a byte's offset", UINT16_MAX) : first;
  if (last < first || last - first >= 8) words.refuse("must span 1 to 8 bytes, the lowest first");
  if (last >= container.bytes) {
    words.refuse("byte {} lies outside the {} bytes of {}", last, container.bytes,
                 container.size_key);
  }
  Term term{first, last - first + 1};
  term.is_big_endian = words.take("big") || (!words.take("little") && container.is_big_endian);
  read_bit_range(words, term);
  return term;
}

}  // namespace

std::uint64_t Term::raw(ByteView data) const {
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < bytes; ++i)
    word = word << 8 | data[first + (is_big_endian ? i : bytes - 1 - i)];
  return bits_of(word);
}

long double Field::value(ByteView data) const {
  long double sum = offset;
  for (const Term& term : terms) {
    const std::uint64_t raw = term.raw(data);
    const bool is_negative = term.is_signed && raw > term.mask() / 2;
    sum += term.scale * (is_negative ? -1.0L - (term.mask() - raw) : 1.0L * raw);
  }
  return sum;
}

long double Field::period() const {
  long double widest = 0;
  for (const Term& term : terms)
    widest = std::max(widest, (term.mask() + 1.0L) * std::abs(term.scale));
  return widest;
}

double Field::step() const {
  double finest = HUGE_VAL;
  for (const Term& term : terms) finest = std::min(finest, std::abs(term.scale));
  return finest;
}

Field read_field(const Parameters& parameters, const std::string& key, const Container& container) {
  Words words(parameters, key, parameters.text(key));
  Field field;
  while (!words.ended()) {
    if (field.is_declared() && !words.take("+"))
      words.want("big or little, bits, signed, scale and offset in this order, or +");
    Term term = read_place(words, container);
    term.is_signed = words.take("signed");
    if (words.take("scale")) term.scale = words.fraction();
    if (term.scale == 0) words.refuse("a scale of 0 leaves nothing to compare");
    if (words.take("offset")) field.offset += words.fraction();
    field.terms.push_back(term);
  }
  return field;
}

Term read_bits(const Parameters& parameters, const std::string& key, const Container& container) {
  Words words(parameters, key, parameters.text(key));
  const Term term = read_place(words, container);
  if (!words.ended()) words.want("nothing but bytes and bits");
  return term;
}

std::vector<Condition> read_conditions(const Parameters& parameters, const std::string& key,
                                       const Container& container) {
  std::vector<Condition> conditions;
  for (const std::string& text : parameters.texts(key)) {
    Words words(parameters, key, text);
    const Term term = read_place(words, container);
    if (!words.take("=")) words.want("\"= VALUE\"");
    conditions.push_back({term, words.whole("the value", term.mask()), text});
    if (!words.ended()) words.want("nothing more");
  }
  return conditions;
}

std::vector<Term> read_counter(const Parameters& parameters, const std::string& key) {
  Words words(parameters, key, parameters.text(key));
  std::vector<Term> terms;
  while (!words.ended()) {
    if (!terms.empty() && !words.take("+")) words.want("bits, or +");
    Term term{words.address()};
    read_bit_range(words, term);
    terms.push_back(term);
  }
  return terms;
}

std::map<std::string, std::int64_t> read_assignments(const Parameters& parameters,
                                                     const std::string& key) {
  std::map<std::string, std::int64_t> values;
  for (const std::string& text : parameters.texts(key)) {
    Words words(parameters, key, text);
    const std::string name = words.name();
    if (!words.take("=")) words.want("\"= VALUE\"");
    const std::int64_t sign = words.take("-") ? -1 : 1;
    const auto size = static_cast<std::int64_t>(words.whole("a whole number", INT32_MAX));
    if (!words.ended()) words.want("nothing more");
    if (!values.emplace(name, sign * size).second) words.refuse("{} is set twice", name);
  }
  return values;
}

std::vector<Step> read_steps(const Parameters& parameters, const std::string& key,
                             const std::map<std::string, std::uint32_t>& names) {
  using enum Step::Verb;
  std::vector<Step> steps;
  for (const std::string& text : parameters.texts(key)) {
    Words words(parameters, key, text);
    const auto word = [&](std::string_view what) {
      for (const auto& [name, value] : names) {
        if (words.take(name)) return value;
      }
      return static_cast<std::uint32_t>(words.whole(what, UINT32_MAX));
    };
    Step step{.text = fmt::format("{} {:?}", key, text)};
    if (words.take("wait")) {
      step.verb = wait;
      step.value = static_cast<std::uint32_t>(words.whole("a time in microseconds", 1'000'000));
      if (!words.take("us")) words.want("the unit us");
    } else {
      if (words.take("expect")) {
        step.verb = expect;
      } else if (words.take("until")) {
        step.verb = until;
      } else if (!words.take("write")) {
        words.want("write, expect, until or wait");
      }
      step.address = words.address();
      step.value = word("a 32-bit value, or a name such as host_ip");
      if (step.verb != write && words.take("mask")) step.mask = word("a mask");
      if (step.mask == 0) words.refuse("a mask of 0 leaves nothing to compare");
      if ((step.value & ~step.mask) != 0) words.refuse("the value has bits outside the mask");
    }
    if (!words.ended()) words.want("nothing more");
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace daqloop::testbench::foreign

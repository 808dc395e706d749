#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "daqloop/formats/digitizer/text_traces.hpp"
#include "daqloop/formats/text_axis.hpp"
#include "daqloop/formats/text_cells.hpp"

namespace daqloop::formats::digitizer {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::size_t kHeaderLines = 64;  // Searched for the start of the five-column style.

// A heading without case and punctuation: "SegmentSize" and "segment_size" give "segmentsize".
std::string key_of(std::string_view cell) {
  std::string key;
  for (const std::string& word : heading_words(cell)) key += word;
  return key;
}

std::optional<int> channel_in(std::string_view heading) {
  const std::string key = key_of(heading);
  const std::size_t digit = key.find_first_of("0123456789");
  const std::string name = key.substr(0, digit);
  if (digit == std::string::npos || (name != "ch" && name != "channel" && name != "c")) return {};
  return std::stoi(key.substr(digit, 3));
}

// As their headings say; any other, such as "MATH", takes the next number that is free.
std::vector<int> number_channels(std::span<const TextColumn> columns) {
  std::vector<int> channels;
  std::set<int> taken;
  for (const TextColumn& column : columns) {
    const std::optional<int> named = channel_in(column.heading);
    channels.push_back(named && taken.insert(*named).second ? *named : -1);
  }
  int next = taken.empty() ? 0 : *taken.rbegin() + 1;
  for (int& channel : channels) {
    if (channel < 0) channel = next++;
  }
  return channels;
}

std::optional<Scale> scale_in(std::string_view heading) {
  // The unit comes last, as in "V (mV)".
  std::vector<std::string> words = heading_words(heading);
  for (; !words.empty(); words.pop_back()) {
    const std::string& word = words.back();
    const bool milli = words.size() > 1 && words[words.size() - 2] == "m";
    if (word == "v" || word == "volt" || word == "volts") return Scale{milli ? 1e-3 : 1};
    if (word == "mv") return Scale{1e-3};
    if (word == "uv" || word == "\u00b5v" || word == "\u03bcv") return Scale{1e-6};
  }
  return std::nullopt;
}

class ScopeText {
 public:
  explicit ScopeText(const TextFile& file) : file_(file) {
    if (!read_five_columns()) read_headed_table();
    for (const TextLine& line : table_.footer) {
      if (trim(line.text).starts_with('#')) continue;
      result_.warnings.push_back(
          fmt::format("line {}: text below the samples is left out", line.number));
      break;
    }
  }

  TextTraces take() {
    const std::size_t rows = table_.line_numbers.size();
    const std::size_t length = segment_length();
    const bool has_axis = table_.columns.size() > 1;
    if (!has_axis && (scope_ || key_of(table_.columns[0].heading).starts_with("time"))) {
      throw file_.error(table_.line_numbers[0], "a column of times and one of samples are needed");
    }
    const std::vector<int> channels = number_channels(std::span(table_.columns).subspan(has_axis));
    for (std::size_t first = 0; first < rows; first += length) {
      Trace trace = has_axis ? time_axis(first, length) : Trace{.period_s = stated_period_s()};
      trace.sample_count = length;
      if (trigger_s_.size() == rows / length) trace.trigger_s = trigger_s_[first / length];
      for (std::size_t i = has_axis; i < table_.columns.size(); ++i) {
        const TextColumn& column = table_.columns[i];
        trace.channel = channels[i - has_axis];
        trace.scale = scale_in(column.heading);
        if (!trace.scale && scope_) trace.scale = scale_in(vertical_unit_);
        const auto part = std::span(column.values).subspan(first, length);
        result_.entries.push_back({trace, Floats(part.begin(), part.end())});
      }
    }
    return std::move(result_);
  }

 private:
  struct Setting {
    std::size_t line;
    std::string_view text;
  };

  // Settings in columns 1 to 3, beside time and volts.
  bool read_five_columns() {
    const TextLines lines = file_.lines();
    const char separator = find_separator(lines.first(std::min(lines.size(), kHeaderLines)));
    const auto opens = [&](const TextLine& line) {
      const Cells cells = split_cells(line.text, separator);
      return cells.size() >= 5 && key_of(cells[0]) == "recordlength" && parse_lone_number(cells[3]);
    };
    const auto limit = lines.first(std::min(lines.size(), kHeaderLines)).end();
    const auto first = std::find_if(lines.begin(), limit, opens);
    if (first == limit) return false;
    for (const TextLine& line : TextLines(first, lines.end())) {
      const Cells cells = split_cells(line.text, separator);
      if (cells.empty() || cells[0].starts_with('#')) continue;
      if (cells.size() != 5) {
        throw file_.error(line.number, "{} columns, where 5 are expected", cells.size());
      }
      if (!cells[0].empty()) settings_.insert({key_of(cells[0]), {line.number, cells[1]}});
      table_.columns.resize(2);
      for (std::size_t i = 0; i < 2; ++i) {
        table_.columns[i].values.push_back(number({line.number, cells[3 + i]}));
      }
      table_.line_numbers.push_back(line.number);
    }
    if (const Setting* source = find("source")) table_.columns[1].heading = source->text;
    set_scope("oscilloscope text in five columns");
    return true;
  }

  void read_headed_table() {
    table_ = read_table(file_, file_.lines());
    result_.format = "text table";
    check_columns();
    Cells above;
    for (const TextLine& line : table_.preamble) {
      const Cells cells = split_cells(line.text, table_.separator);
      if (cells.size() >= 2) settings_.insert({key_of(cells[0]), {line.number, cells[1]}});
      if (cells.size() >= 4) settings_.insert({key_of(cells[2]), {line.number, cells[3]}});
      read_trigger(line);
      if (cells.size() > 2 && key_of(cells[0]) == "verticalunits") check_units(cells, line);
      if (above.size() >= 4 && key_of(above.back()) == "increment") read_rigol(above, cells, line);
      if (!cells.empty() && !cells[0].starts_with('#')) above = cells;
    }
    if (find("segmentsize") != nullptr) {
      set_scope("LeCroy text");
    } else {
      trigger_s_.clear();
      const bool timed = key_of(table_.columns[0].heading).starts_with("time");
      if (timed && find("sampleinterval") != nullptr) set_scope("Tektronix text");
    }
  }

  // Else a header's own numbers, or a column of times, could pass for samples.
  void check_columns() const {
    const TextLine& row = file_.lines()[table_.preamble.size()];
    const std::string_view lead = split_cells(row.text, table_.separator).at(0);
    if (!lead.empty() && !parse_number(lead, '.') && !parse_number(lead, ',')) {
      throw file_.error(row.number, "no samples: the rows start with text, as {}", excerpt(lead));
    }
    for (std::size_t i = 1; i < table_.columns.size(); ++i) {
      if (!key_of(table_.columns[i].heading).starts_with("time")) continue;
      throw file_.error(row.number, "only the first column may hold times, but {} follows it",
                        excerpt(table_.columns[i].heading));
    }
  }

  // LeCroy's "#2,date,0.001", which looks like a comment and so may keep its own separator.
  void read_trigger(const TextLine& line) {
    const Cells cells = split_cells(
        line.text,
        line.text.find(table_.separator) == std::string_view::npos ? ',' : table_.separator);
    if (cells.size() != 3 || !cells[0].starts_with('#')) return;
    if (const auto time = parse_lone_number(cells[2])) trigger_s_.push_back(*time);
  }

  void check_units(const Cells& cells, const TextLine& line) {
    const auto agrees = [&](auto cell) {
      return cell.empty() || cell == cells[0] || cell == cells[1];
    };
    if (std::all_of(cells.begin(), cells.end(), agrees)) return;
    settings_["verticalunits"].text = {};
    result_.warnings.push_back(
        fmt::format("line {}: the channels' units differ, so none is taken as volts", line.number));
  }

  // "X,CH1,Start,Increment" above "Sequence,Volt,-6e-3,1e-8".
  void read_rigol(const Cells& names, const Cells& values, const TextLine& line) {
    const std::size_t count = table_.columns.size();
    if (values.size() != names.size() || names.size() != count + 2) {
      throw file_.error(line.number, "the two header lines do not match {} columns of numbers",
                        count);
    }
    for (std::size_t i = 1; i < count; ++i) {
      table_.columns[i].heading = fmt::format("{} {}", names[i], values[i]);
    }
    index_start_s_ = number({line.number, values[count]});
    settings_["sampleinterval"] = {line.number, values[count + 1]};
    table_.columns[0].heading.clear();
    result_.format = "Rigol text";
  }

  void set_scope(const char* format) {
    result_.format = format;
    scope_ = true;
    if (const Setting* unit = find("verticalunits")) vertical_unit_ = unit->text;
  }

  [[nodiscard]] const Setting* find(const std::string& key) const {
    const auto found = settings_.find(key);
    return found == settings_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] double number(const Setting& setting) const {
    if (const std::optional<double> value = parse_lone_number(setting.text)) return *value;
    throw file_.error(setting.line, "{} is not a number", excerpt(setting.text));
  }

  // Spreadsheets group its digits.
  [[nodiscard]] double count(const Setting& setting) const {
    for (const char mark : {'.', ','}) {
      const std::optional<double> value = parse_number(setting.text, mark);
      if (value && *value >= 1 && *value == std::round(*value)) return *value;
    }
    throw file_.error(setting.line, "{} is not a count", excerpt(setting.text));
  }

  [[nodiscard]] std::optional<double> stated_period_s() const {
    const Setting* interval = find("sampleinterval");
    if (interval == nullptr) return std::nullopt;
    const double period_s = number(*interval);
    if (period_s <= 0) throw file_.error(interval->line, "the sample interval is not above 0");
    return period_s;
  }

  [[nodiscard]] std::size_t segment_length() const {
    const std::size_t rows = table_.line_numbers.size();
    const Setting* size = find("segmentsize");
    if (size == nullptr) size = find("recordlength");
    if (size == nullptr) return rows;
    const Setting* segments = find("segments");
    const double stated = count(*size) * (segments != nullptr ? count(*segments) : 1);
    if (stated != static_cast<double>(rows)) {
      throw file_.error(size->line, "the header states {} samples, but the file has {}", stated,
                        rows);
    }
    return static_cast<std::size_t>(count(*size));
  }

  Trace time_axis(std::size_t first, std::size_t length) {
    const TextColumn& axis = table_.columns[0];
    const double start = axis.values[first];
    if (index_start_s_) {
      check_steps(first, length, 1, 0);
      const double period_s = stated_period_s().value();
      return {.period_s = period_s, .start_s = *index_start_s_ + start * period_s};
    }
    const std::optional<double> unit_ns = heading_unit_ns(axis.heading);
    const double unit_s = unit_ns.value_or(1e9) / 1e9;
    if (scope_) {
      const double end = axis.values[first + length - 1];
      const double period_s = stated_period_s().value_or(
          (end - start) * unit_s / static_cast<double>(std::max<std::size_t>(length - 1, 1)));
      // Oscilloscopes print as few as six digits, so that the times of a long record even repeat.
      check_steps(first, length, period_s / unit_s,
                  1e-5 * std::max(std::abs(start), std::abs(end)));
      return {.period_s = period_s, .start_s = start * unit_s};
    }
    const double step = even_step(file_, table_, 0);
    if (unit_ns) return {.period_s = step * unit_s, .start_s = start * unit_s};
    if (step >= 1e-3) {
      result_.warnings.emplace_back("column 1 has no unit of time, so it gives no sample period");
      return {.period_s = stated_period_s()};
    }
    result_.warnings.emplace_back("column 1 has no unit, and is taken as time in seconds");
    return {.period_s = step, .start_s = start};
  }

  void check_steps(std::size_t first, std::size_t length, double step, double rounding) const {
    if (!(step > 0 && std::isfinite(step))) {
      throw file_.error(table_.line_numbers[first], "the times from here on do not rise");
    }
    const auto times = std::span(table_.columns[0].values).subspan(first, length);
    // Single steps first, since they point to the very row that is wrong.
    for (const bool single : {true, false}) {
      for (std::size_t i = 1; i < length; ++i) {
        const double even = single ? times[i - 1] + step : times[0] + step * static_cast<double>(i);
        if (std::abs(times[i] - even) < step / 2 + rounding) continue;
        throw file_.error(table_.line_numbers[first + i],
                          "time must rise in steps of {:g}, but {:g} stands where {:g} is due",
                          step, times[i], even);
      }
    }
  }

  const TextFile& file_;
  TextTable table_;
  std::map<std::string, Setting> settings_;
  std::vector<double> trigger_s_;
  std::optional<double> index_start_s_;  // If column 1 counts samples.
  bool scope_ = false;                   // A layout in which seconds and volts go without saying.
  std::string_view vertical_unit_ = "V";
  TextTraces result_;
};

}  // namespace

TextTraces read_scope_text(const TextFile& file) { return ScopeText(file).take(); }

}  // namespace daqloop::formats::digitizer

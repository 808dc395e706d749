#include "daqloop/testbench/digitizer/result_matcher.hpp"

#include <fmt/format.h>

namespace daqloop::testbench::digitizer {
namespace {

std::string to_text(std::uint16_t sample) { return std::to_string(sample); }

std::string to_text(const Level& level) {
  return fmt::format("baseline {}, spread {}, threshold {}", level.baseline, level.spread,
                     level.threshold);
}

std::string to_text(const Record& record) {
  return fmt::format("at {}, {} samples, age {}, baseline {}, flags {}", record.position,
                     record.samples, record.age, record.baseline, record.flags);
}

std::string to_text(const Peak& peak) {
  return fmt::format("at {}, values {}, age {}, baseline {}, {} left out, flags {}", peak.position,
                     fmt::join(peak.sums, " "), peak.age, peak.baseline, peak.left_out, peak.flags);
}

std::string to_text(const Energy& energy) {
  return fmt::format("at {}, value {}, age {}, pulse {}, train {}, place {}, flags {}",
                     energy.position, energy.value, energy.age, energy.pulse_number,
                     energy.train_number, energy.place, energy.flags);
}

template <class Item, class List>
void append(std::deque<Item>& queue, const List& items) {
  queue.insert(queue.end(), items.begin(), items.end());
}

}  // namespace

void ResultMatcher::add(const kernels::digitizer::Results& found) {
  append(levels_.found, found.levels);
  append(records_.found, found.records);
  append(samples_.found, found.samples);
  append(peaks_.found, found.peaks);
  append(energies_.found, found.energies);
  match_all(false);
}

void ResultMatcher::add(const reference::digitizer::Output& expected) {
  append(levels_.expected, expected.levels);
  append(records_.expected, expected.records);
  append(samples_.expected, expected.samples);
  append(peaks_.expected, expected.peaks);
  append(energies_.expected, expected.energies);
}

void ResultMatcher::conclude() { match_all(true); }

void ResultMatcher::match_all(bool is_final) {
  match(levels_, is_final);
  match(records_, is_final);
  match(samples_, is_final);
  match(peaks_, is_final);
  match(energies_, is_final);
}

template <class Item>
void ResultMatcher::match(Queues<Item>& queues, bool is_final) {
  auto& [name, found, expected, matched] = queues;
  const auto front = [](const std::deque<Item>& queue) {
    return queue.empty() ? "none" : "(" + to_text(queue.front()) + ")";
  };
  while (is_final ? !found.empty() || !expected.empty() : !found.empty() && !expected.empty()) {
    if (!found.empty() && !expected.empty() && found.front() == expected.front()) {
      comparison_.agree();
    } else {
      comparison_.differ("channel {}, {} {}: {}, expected {}", channel_, name, matched,
                         front(found), front(expected));
    }
    ++matched;
    if (!found.empty()) found.pop_front();
    if (!expected.empty()) expected.pop_front();
  }
}

}  // namespace daqloop::testbench::digitizer

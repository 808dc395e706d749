#include "daqloop/testbench/replay/fault.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "daqloop/sim/messages.hpp"

namespace daqloop::testbench {
namespace {

constexpr double kCycleS = sim::kNetworkPeriodPs * 1e-12;

// Checks at the pins say "cycle N: ", after the board's and the link's name at most.
std::optional<std::uint64_t> cycle_in(std::string_view detail) {
  constexpr std::string_view kWord = "cycle ";
  const std::size_t at = detail.find(kWord);
  if (at == std::string_view::npos) return std::nullopt;
  std::uint64_t cycle = 0;
  const char* end = detail.data() + detail.size();
  const auto [next, error] = std::from_chars(detail.data() + at + kWord.size(), end, cycle);
  if (error != std::errc() || next == end || *next != ':') return std::nullopt;
  return cycle;
}

// What these compare is read from the board once its run has ended.
bool is_read_at_end(const Check& check) {
  return check.name == "board_counters" || check.name == "fifo_high_water" ||
         check.name == "ends_acknowledged";
}

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

}  // namespace

// The kinds are in the order from the pins to the physics. That a case was cut short is a cause
// only if nothing else failed.
const Check* root_check(const Result& result) {
  const Check* root = nullptr;
  for (const Check& check : result.findings.checks) {
    if (check.passed()) continue;
    if (root == nullptr || root->name == "completed" ||
        (check.name != "completed" && check.kind < root->kind)) {
      root = &check;
    }
  }
  return root;
}

std::string_view stage_of(const Check& check) {
  const std::string& name = check.name;
  if (name == "completed") return {};
  if (name == "board_assertions") return "the firmware";
  if (name == "registers" || name == "board_counters" || name == "fifo_high_water")
    return "the firmware's registers";
  if (check.kind == CheckKind::protocol || check.kind == CheckKind::throughput ||
      name == "rtl_bytes" || name == "drops_justified" || name == "peaks_left_out") {
    return "the firmware's output";
  }
  if (name == "host_counters" || name == "frames_flagged" || name == "host_records")
    return "the host's receiver";
  if (check.kind == CheckKind::exact || check.kind == CheckKind::numeric)
    return "the host's processing";
  return check.kind == CheckKind::physics ? "the results, against the truth"
                                          : "the totals, from the source to the results";
}

std::string cause_of(const Result& result) {
  const Check* root = root_check(result);
  if (root == nullptr) return {};
  std::string cause = root->name + ' ';
  for (auto word = root->detail.begin(); word != root->detail.end();) {
    const auto end = std::find_if_not(word, root->detail.end(), is_in_word);
    if (std::isdigit(static_cast<unsigned char>(*word)) == 0) cause.append(word, end);
    word = std::find_if(end, root->detail.end(), is_in_word);
  }
  return cause;
}

void locate_fault(const Probe& probe, Result& result) {
  const Check* root = root_check(result);
  if (root == nullptr || probe.boards == 0) return;
  std::map<std::string, double>& metrics = result.findings.metrics;
  std::optional<std::uint64_t> cycle = cycle_in(root->detail);
  if (const std::optional<Probe::Stop>& stop = probe.stop) {
    if (root->name == "completed" || !cycle)
      cycle = stop->stalled_since_cycle.value_or(stop->cycle);
    metrics["simulated_time_s"] = static_cast<double>(std::max(*cycle, stop->cycle)) * kCycleS;
  }
  if (const auto end_s = metrics.find("simulated_time_s");
      !cycle && is_read_at_end(*root) && end_s != metrics.end()) {
    cycle = static_cast<std::uint64_t>(end_s->second / kCycleS);
  }
  if (!cycle) return;
  metrics["failure_cycle"] = static_cast<double>(*cycle);
  metrics["failure_board"] = probe.stop ? static_cast<double>(probe.stop->board) : 0;
}

std::optional<Fault> fault_of(const Result& result) {
  const std::map<std::string, double>& metrics = result.findings.metrics;
  const auto cycle = metrics.find("failure_cycle");
  if (cycle == metrics.end()) return std::nullopt;
  const auto time_s = metrics.find("simulated_time_s");
  return Fault{cause_of(result), static_cast<std::size_t>(metrics.at("failure_board")),
               static_cast<std::uint64_t>(cycle->second),
               static_cast<std::uint64_t>(std::llround(
                   time_s == metrics.end() ? cycle->second : time_s->second / kCycleS))};
}

}  // namespace daqloop::testbench

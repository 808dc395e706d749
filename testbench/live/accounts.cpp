#include "daqloop/testbench/live/accounts.hpp"

#include <algorithm>
#include <cmath>

#include "daqloop/report/figure.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench {
namespace {

double share(std::uint64_t part, std::uint64_t rest) {
  return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(part + rest);
}

Check loss(const StreamCounts& counts, std::uint64_t lost, double allowed_percent) {
  const std::uint64_t missing = lost + counts.discarded;
  const double in_fpga = share(counts.items_dropped_by_board, counts.sent_items);
  return {"loss",
          CheckKind::accounting,
          counts.delivered + missing,
          100 * (in_fpga + (1 - in_fpga) * share(missing, counts.delivered)),
          allowed_percent,
          fmt::format("of {} datagrams, {} did not arrive and {} found no place in a frame; the "
                      "board says that it dropped {} items; in percent of the data",
                      counts.delivered + missing, lost, counts.discarded,
                      counts.items_dropped_by_board)};
}

constexpr const char* kAllowedMalformed = "check.allowed_malformed_percent";
constexpr const char* kAllowedDuplicates = "check.allowed_duplicates_percent";

// The most that a link adds to `sound` datagrams, in percent of all. By Bernstein's inequality,
// fewer than one run in a million brings more.
double most_added_percent(double chance_percent, std::uint64_t sound) {
  if (chance_percent == 0) return 0;
  constexpr double kThird = 14.0 / 3;  // Of ln(1e6), rounded up.
  const auto trials = static_cast<double>(sound);
  const double mean = trials * chance_percent / 100;
  const double variance = mean * (1 - chance_percent / 100);
  const double most =
      std::min(trials, mean + kThird + std::sqrt(kThird * kThird + 6 * kThird * variance));
  return 100 * most / (most + trials);
}

}  // namespace

ParameterTable surplus_allowances() {
  return {Parameter::number(kAllowedMalformed, Owner::check, 0, 0, 100,
                            "Datagrams that may be of another wire format."),
          Parameter::number(kAllowedDuplicates, Owner::check, 0, 0, 100,
                            "Datagrams of data that may be copies of earlier ones.")};
}

void audit_surplus(const StreamCounts& counts, std::uint64_t malformed,
                   const Parameters& allowances, const Parameters& parameters, Findings& findings) {
  findings.metrics["datagrams_malformed"] = static_cast<double>(malformed);
  if (counts.data == 0) return;
  const auto limit = [&](const char* name, std::uint64_t surplus, std::uint64_t sound,
                         const char* key, const char* link_fault, std::string_view what) {
    const double chance = parameters.find(link_fault) ? parameters.number(link_fault) : 0;
    const double allowed =
        allowances.is_set(key) ? allowances.number(key) : most_added_percent(chance, sound);
    findings.checks.push_back(share_check(name, CheckKind::protocol, surplus, surplus + sound,
                                          allowed, fmt::format("{} (see {})", what, key)));
  };
  limit("malformed_datagrams", malformed, counts.data + counts.ends, kAllowedMalformed,
        "link.malformed_percent", "datagrams to the board's ports are not of its wire format");
  limit("duplicates", counts.duplicates, counts.data - counts.duplicates, kAllowedDuplicates,
        "link.duplication_percent", "datagrams of data had come before");
  if (!counts.conflicts) return;
  findings.checks.push_back({"duplicates_agree", CheckKind::protocol, counts.data + counts.ends,
                             static_cast<double>(*counts.conflicts), 0,
                             "datagrams have the numbers of an earlier one, but other bytes"});
}

Check data_received(std::uint64_t datagrams, std::string detail) {
  return {"data_received",   CheckKind::accounting, datagrams, static_cast<double>(datagrams), 1,
          std::move(detail), Check::Bound::at_least};
}

void audit_stream(const StreamCounts& counts, std::uint64_t known_missing,
                  const Parameters& parameters, Findings& findings) {
  const std::uint64_t lost = std::max(counts.lost, known_missing);
  for (const auto& [name, count] : std::initializer_list<std::pair<const char*, std::uint64_t>>{
           {"datagrams_delivered", counts.delivered},
           {"datagrams_lost", lost},
           {"datagrams_discarded", counts.discarded},
           {"datagrams_duplicated", counts.duplicates},
           {"datagrams_before_first_frame", counts.joined},
           {"datagrams_of_other_streams", counts.other_streams},
           {"items_dropped_in_fpga", counts.items_dropped_by_board},
           {"frames", counts.frames},
           {"frames_incomplete", counts.incomplete_frames},
           {"restarts", counts.restarts}}) {
    findings.metrics[name] = static_cast<double>(count);
  }
  if (counts.other_streams > 0) {
    findings.notes.push_back(fmt::format(
        "{} datagrams of another stream were left out: see board.stream.", counts.other_streams));
  }
  if (counts.joined > 0) {
    findings.notes.push_back(fmt::format(
        "The stream was joined in mid-frame, so {} datagrams were left out.", counts.joined));
  }
  if (counts.discarded > 0) {
    findings.notes.emplace_back(
        "A datagram finds no place if it comes late (see host.open_frames), is out of step, or "
        "lies outside the frame that the settings describe.");
  }

  findings.checks.push_back(
      data_received(counts.delivered, "datagrams of the board's stream were put into frames"));
  if (counts.data == 0) return;
  findings.checks.push_back({"datagram_order", CheckKind::protocol, counts.data,
                             static_cast<double>(counts.restarts), 0,
                             "times that the board's counters restarted or jumped"});
  findings.checks.push_back(loss(counts, lost, parameters.number("check.allowed_loss_percent")));
  findings.checks.push_back(share_check(
      "incomplete_frames", CheckKind::accounting, counts.incomplete_frames, counts.frames,
      parameters.number("check.allowed_incomplete_frames_percent"), "frames were incomplete"));
}

std::uint64_t RampLog::add_step(const Control& sent, const StreamCounts& counts,
                                double duration_s) {
  constexpr std::size_t kMostSteps = 10'000;
  const std::uint64_t kept =
      counts.data + counts.ends - counts.duplicates - counts.discarded - counts.joined;
  // A surplus would be another sender's, and could hide a loss.
  const auto difference = static_cast<std::int64_t>(kept - kept_ - sent.datagrams);
  kept_ = kept;
  const double bits = 8 * static_cast<double>(sent.bytes);
  const Step step{static_cast<double>(sent.set_rate_bps) / 1e9,
                  bits / static_cast<double>(sent.duration_ns), bits / duration_s / 1e9,
                  sent.datagrams, static_cast<std::uint64_t>(std::abs(difference))};
  if (steps_.size() < kMostSteps) steps_.push_back(step);
  return step.lost;
}

void RampLog::conclude(Findings& findings) const {
  report::Table table{"The ramp", {"set_gbps", "sent_gbps", "taken_gbps", "datagrams", "lost"}};
  report::Series rates{.mark = report::Mark::points};
  report::Series losses{.mark = report::Mark::points};
  double highest_gbps = NAN;
  double first_loss_gbps = NAN;
  std::uint64_t held = 0;
  for (const Step& step : steps_) {
    table.rows.push_back({step.set_gbps, step.sent_gbps, step.taken_gbps,
                          static_cast<double>(step.datagrams), static_cast<double>(step.lost)});
    rates.x.push_back(step.set_gbps);
    // The socket's buffer can hide for a step that the receiver is the slower one.
    rates.y.push_back(std::min(step.sent_gbps, step.taken_gbps));
    losses.y.push_back(100 * static_cast<double>(step.lost) / static_cast<double>(step.datagrams));
    if (!std::isnan(first_loss_gbps) || step.datagrams == 0) continue;
    if (step.lost > 0) {
      first_loss_gbps = step.sent_gbps;
    } else {
      highest_gbps = std::fmax(highest_gbps, rates.y.back());
      ++held;
    }
  }
  losses.x = rates.x;
  findings.tables["ramp"] = std::move(table);
  findings.svg_figures.push_back(report::to_svg(
      report::Plot{"The ramp",
                   {"Set rate (Gbit/s)"},
                   {{{"Reached (Gbit/s)"}, {rates}}, {{"Datagrams lost (%)"}, {losses}}}}));
  findings.metrics["highest_lossless_gbps"] = highest_gbps;
  findings.metrics["first_loss_gbps"] = first_loss_gbps;
  findings.checks.push_back(
      {"ramp", CheckKind::throughput, steps_.size(), static_cast<double>(held), 1,
       "steps before the first loss; if none, lower `send --rate-gbps`", Check::Bound::at_least});
  if (held == 0) return;
  findings.notes.push_back(
      fmt::format("The highest rate without loss is {:.3g} Gbit/s. {}", highest_gbps,
                  std::isnan(first_loss_gbps)
                      ? "No step lost anything, so the limit may lie higher."
                      : fmt::format("Datagrams were lost at {:.3g} Gbit/s.", first_loss_gbps)));
}

}  // namespace daqloop::testbench

#include "daqloop/testbench/foreign/loop.hpp"

#include <algorithm>

#include "daqloop/testbench/foreign/traffic.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/registers.hpp"

namespace daqloop::testbench::foreign {
namespace {

class ForeignSession : public BoardSession {
 public:
  ForeignSession(const Parameters& parameters, const sim::PlatformSetup& setup,
                 WireCapture& capture, const Declaration& board, Traffic& traffic)
      : BoardSession(parameters, setup, capture),
        parameters_(parameters),
        board_(board),
        traffic_(traffic) {}

  void run(sim::Source& source) {
    if (follows_a_run()) read_earlier_counts();
    follow(board_.start);
    if (board_.borrows_packetizer) start_shell();
    // The start may clear a counter.
    for (auto& [term, earlier] : earlier_counts_) {
      if (value_of(*term) < earlier) earlier = 0;
    }
    if (board_.answers_arp) {
      step_until(
          [&] {
            ask_arp();
            return traffic_.arp_replies() > 0;
          },
          "an ARP reply");
    }
    play(source);
    if (board_.borrows_packetizer) stop_shell();
    follow(board_.stop);
    step_until([&] { return !owes_arp_reply_; }, "an ARP reply");
    const std::uint64_t stopped_ps = now_ps();
    const auto drain_ps = static_cast<std::uint64_t>(parameters_.number("foreign.drain_us") * 1e6);
    step_until([&] { return std::min(quiet_ps(), now_ps() - stopped_ps) > drain_ps; },
               "the board to fall silent after foreign.stop");
  }

  std::optional<std::uint64_t> count(const std::vector<Term>& counter) {
    if (counter.empty()) return {};
    std::uint64_t sum = 0;
    for (const Term& term : counter) {
      const auto earlier = std::ranges::find(earlier_counts_, &term, &Count::first);
      sum +=
          (value_of(term) - (earlier == earlier_counts_.end() ? 0 : earlier->second)) & term.mask();
    }
    return sum;
  }

  [[nodiscard]] const Playback& playback() const { return playback_; }
  [[nodiscard]] bool awaits_data() const override { return false; }

  [[nodiscard]] std::vector<Check> checks() const override {
    std::vector<Check> checks;
    for (Check& check : BoardSession::checks()) {
      if (check.name == "registers" && check.compared == 0) continue;  // A board may have none.
      if (check.name == "registers" && check.passed())
        check.detail = "each declared access was accepted, and gave what was expected";
      checks.push_back(std::move(check));
    }
    for (Check& check : traffic_.protocol_checks()) checks.push_back(std::move(check));
    return checks;
  }

 private:
  using Count = std::pair<const Term*, std::uint64_t>;

  std::uint64_t value_of(const Term& term) {
    return term.bits_of(read(static_cast<std::uint32_t>(term.first)));
  }

  void read_earlier_counts() {
    for (const auto* counter :
         {&board_.produced, &board_.sent, &board_.dropped, &board_.datagrams}) {
      for (const Term& term : *counter) earlier_counts_.emplace_back(&term, value_of(term));
    }
  }

  void start_shell() {
    constexpr std::uint32_t kPerDatagram = 0x10C;
    constexpr std::uint32_t kResendAfterCycles = 4096;
    start({.setup = {{registers::kResendCycles, kResendAfterCycles},
                     {kPerDatagram,
                      parameters_.integer_as<std::uint32_t>("foreign.records_per_datagram")}}},
          {board_.ends});
  }

  void stop_shell() {
    write(registers::kControl, 0);
    step_until([&] { return read(registers::kStatus) == 0; },
               "busy_o to fall, and each end of frame to be acknowledged");
  }

  void follow(const std::vector<Step>& steps) {
    for (const Step& each : steps) {
      const auto found = [&] { return read(each.address) & each.mask; };
      switch (each.verb) {
        case Step::Verb::write: post_write(each.address, each.value); break;
        case Step::Verb::until: step_until([&] { return found() == each.value; }, each.text); break;
        case Step::Verb::expect: {
          const std::uint32_t value = found();
          if (!register_checks().expect(value == each.value, "by cycle {}: {}: it reads {:#x}",
                                        now_ps() / sim::kNetworkPeriodPs, each.text, value)) {
            step();  // Which stops at the fault.
          }
          break;
        }
        case Step::Verb::wait:
          finish_writes();
          for (const std::uint64_t end_ps = now_ps() + each.value * std::uint64_t{1'000'000};
               now_ps() < end_ps;) {
            step();
          }
      }
    }
    finish_writes();
  }

  void post_write(std::uint32_t address, std::uint32_t value) {
    write_blind(address, value);
    ++open_writes_;
  }

  // And a quantum more, in which the last may cross into another clock domain.
  void finish_writes() {
    step_until([&] { return open_writes_ == 0; }, "the answer to a write on AXI4-Lite");
    step();
  }

  void play(sim::Source& source) {
    Bytes stimulus(quantum_cycles() * source.cycle_bytes());
    playback_.start_ps = now_ps();
    for (std::uint64_t quantum = 0;; ++quantum) {
      const std::size_t cycles = source.fill(stimulus);
      if (cycles == 0) break;
      if (board_.answers_arp && quantum % kQuantaPerArpRequest == 1) ask_arp();
      played_cycles_ += cycles;
      step(ByteView(stimulus).first(cycles * source.cycle_bytes()));
    }
    step();  // So that the stop does not overtake the last cycles.
  }

  // Not while one is unanswered, so that a reply to a later one cannot hide that.
  void ask_arp() {
    if (owes_arp_reply_ || arp_request_) return;
    arp_request_ = posted_++;
    send(reference::arp_request(board_.ends.host, board_.ends.board.ip));
  }

  void take(ByteView, const sim::QuantumReport& report) override {
    playback_.period_ps = time_of_ps(1) - time_of_ps(0);
    for (const sim::RegisterAccess& reply : report.replies) {
      if (reply.is_write && open_writes_ > 0) --open_writes_;
    }
    if (arp_request_ && *arp_request_ < report.host_frame_fates.size())
      owes_arp_reply_ = report.host_frame_fates[*arp_request_].intact();
    arp_request_.reset();

    const std::uint64_t arp_replies = traffic_.arp_replies();
    for (const sim::Departure& departure : report.departures) {
      const std::uint64_t since_ps =
          std::max(departure.end_ps, playback_.start_ps) - playback_.start_ps;
      traffic_.leave(departure, std::min(played_cycles_, since_ps / playback_.period_ps + 1));
    }
    if (traffic_.arp_replies() > arp_replies) owes_arp_reply_ = false;
    const std::vector<Bytes> answers = traffic_.arrive(report.arrivals);
    for (const Bytes& answer : answers)
      send(reference::udp_frame(board_.ends.host, board_.ends.board, answer));
    posted_ = answers.size();
  }

  // With no model to say what is due, only the first datagram is progress: a board that babbles
  // must not keep a wait alive.
  [[nodiscard]] std::uint64_t progress() const override { return traffic_.has_data() ? 1 : 0; }
  [[nodiscard]] bool wire_failed() const override { return traffic_.failed(); }

  const Parameters& parameters_;
  const Declaration& board_;
  Traffic& traffic_;
  Playback playback_;
  std::vector<Count> earlier_counts_;
  std::uint64_t played_cycles_ = 0;
  std::size_t open_writes_ = 0;
  std::size_t posted_ = 0;                  // The host's frames for the next quantum.
  std::optional<std::size_t> arp_request_;  // Its place among them.
  bool owes_arp_reply_ = false;
};

std::filesystem::path build(const Declaration& board, std::size_t cycle_bytes, Trial trial,
                            Result& result) {
  if (trial.rtl_folder.empty()) trial.rtl_folder = board.recipe.replacements;
  if (trial.rtl_folder.empty()) {
    throw trial.parameters.error(
        "foreign.rtl", fmt::format("this or --rtl must define {}", board.recipe.foreign_module));
  }
  BoardPlan plan{.recipe = board.recipe};
  if (board.borrows_packetizer) plan.recipe.parameters.emplace("StimulusBits", 8 * cycle_bytes);
  return build_planned(plan, trial, result);
}

}  // namespace

void run_loop(const Declaration& board, sim::Source& source, std::uint64_t stimulus_period_ps,
              RecordJudge& judge, const Trial& trial, Result& result) {
  const Parameters& parameters = trial.parameters;
  Findings& findings = result.findings;
  const sim::PlatformSetup setup{
      .board_library = build(board, source.cycle_bytes(), trial, result).string(),
      .seed = parameters.integer_as<std::uint64_t>("run.seed"),
      .stimulus_period_ps = stimulus_period_ps,
      .stimulus_cycle_bytes = source.cycle_bytes(),
      .links = {link_settings(parameters)}};
  findings.notes.push_back(fmt::format(
      "No exact check ran: {} is a foreign board, judged on protocol, accounting and physics.",
      board.recipe.foreign_module));

  WireCapture capture(trial.capture);
  Traffic traffic(board, parameters, judge);
  ForeignSession session(parameters, setup, capture, board, traffic);
  Traffic::Counters counters;
  std::optional<std::string> cut_short;
  try {
    session.run(source);
    if (std::string cause = traffic.nothing_to_judge(); !cause.empty()) throw CutShort{cause};
    counters = {session.count(board.produced), session.count(board.sent),
                session.count(board.dropped), session.count(board.datagrams)};
  } catch (const CutShort& reason) {
    cut_short = reason.cause;
  }
  capture.close();
  add_checks(session.checks(), cut_short, findings);
  if (cut_short) return;

  judge.conclude(session.playback(), traffic.conclude(counters, findings), findings);
  Throughput seen = traffic.throughput();
  seen.simulated_ps = session.now_ps();
  seen.board_cpu_s = session.board_cpu_s();
  note_throughput(seen, parameters, findings);
  findings.metrics.erase("fifo_high_water_entries");
}

}  // namespace daqloop::testbench::foreign

#include "daqloop/testbench/replay/explain.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <set>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/messages.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/replay/command.hpp"
#include "daqloop/testbench/replay/cut_down.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

// A wrong frame is dated by its first beat: before that it was filled, and after it is sent.
constexpr std::uint64_t kCyclesBefore = 8000;
constexpr std::uint64_t kCyclesAfter = 2000;
constexpr std::uint64_t kCapturedCycles = 1'000'000;  // 8 MB for each link, at most.
constexpr std::uint64_t kPowerUps = 8;
constexpr const char* kWaveform = "failure.fst";
constexpr const char* kCapture = "failure.pcap";

using Say = std::function<void(const std::string&)>;

std::uint64_t earlier_by(std::uint64_t cycles, std::uint64_t cycle) {
  return cycle - std::min(cycle, cycles);
}

// Each rerun of it would take minutes, and it leaves its waveform open.
bool is_frozen(const Fault& fault) { return fault.cause.ends_with("thesimulatorhung"); }

Case traced(const Failure& failure, const fs::path& folder, std::uint64_t power_up) {
  const Fault& fault = failure.fault;
  Case planned = failure.planned;
  planned.settings["run.capture"] = {true, "--set"};
  planned.capture_file = folder / kCapture;
  planned.probe = {.waveform_file = folder / kWaveform,
                   .first_cycle = earlier_by(kCyclesBefore, fault.cycle),
                   .last_cycle = fault.cycle + kCyclesAfter,
                   .only_board = static_cast<std::int64_t>(fault.board),
                   .power_up = power_up,
                   .capture_from_cycle = earlier_by(kCapturedCycles, fault.cycle),
                   .give_up_cycle = patience_cycles(fault)};
  if (is_frozen(fault)) planned.probe.give_up_cycle = earlier_by(1, fault.cycle);
  return planned;
}

// The traced build keeps more variables than the fast one, so it draws other first values for the
// flip-flops. A fault that depends on them may need several draws. Returns a doubt, if any is left.
std::string trace(const Failure& failure, const Chains& chains, const fs::path& folder) {
  const Fault& fault = failure.fault;
  const std::uint64_t draws =
      std::clamp<std::uint64_t>(kSearchCycles / patience_cycles(fault), 1, kPowerUps);
  std::string instead;
  for (std::uint64_t draw = 0; draw < draws; ++draw) {
    fs::remove(folder / kWaveform);
    const Result result = rerun(traced(failure, folder, draw), chains);
    if (is_frozen(fault)) return "The waveform ends before the 10 µs in which the simulator hung.";
    const std::optional<Fault> seen = fault_of(result);
    if (seen && seen->is_same_as(fault)) {
      return draw == 0 ? ""
                       : fmt::format(
                             "The traced build failed alike only with draw {} of the flip-flops' "
                             "first values: look for a register with no reset.",
                             draw + 1);
    }
    const Check* root = root_check(result);
    instead = root != nullptr ? root->name + ": " + root->detail : "it passed";
  }
  return fmt::format(
      "The traced build did not fail alike, so these files may not show the fault. Its flip-flops "
      "start with other values: look for a register with no reset. In the last of {} draws: {}",
      draws, instead);
}

void tell_commands(const CutDown& cut, const Chain& chain, const fs::path& folder, const Say& say) {
  const auto& [planned, fault] = cut.shortest;
  say(fmt::format("Cut down, it fails alike in cycle {}: {}", fault.cycle,
                  replay_command(planned, chain, folder)));
  if (cut.repair_test && cut.repair_test->overrides == planned.overrides)
    return say("That command passes without --rtl, so it is a quick test for the repair.");
  say(fmt::format(
      "That run may be too short or too plain for other checks, even on sound RTL: in it, only {} "
      "tells of this fault.",
      fault.cause.substr(0, fault.cause.find(' '))));
  if (cut.repair_test) {
    say("Quick test for the repair, which fails alike and passes without --rtl: " +
        replay_command(*cut.repair_test, chain, folder));
  }
}

void explain(Failure failure, const Chains& chains, const fs::path& folder, const Say& say) {
  failure.planned.probe = {};
  failure.planned.capture_file.clear();
  const std::vector<std::string> given = failure.planned.overrides;
  const CutDown cut = is_frozen(failure.fault) ? CutDown{failure, {}} : cut_down(failure, chains);
  failure = cut.shortest;
  const auto& [planned, fault] = failure;
  const bool is_cut = planned.overrides != given;
  if (is_cut) tell_commands(cut, chain_named(chains, planned.chain, planned.name), folder, say);

  fs::create_directories(folder);
  const TemporaryFolder work(folder);
  const std::string doubt = trace(failure, chains, work.path());
  const std::string run = is_cut ? "the cut-down run" : "the run";
  const auto keep = [&](const char* name, const std::string& what) {
    if (!exists(work.path() / name)) return say(fmt::format("The rerun left no {}.", name));
    fs::rename(work.path() / name, folder / name);
    say(fmt::format("{}: {}", what, (folder / name).string()));
  };
  keep(kWaveform,
       fmt::format("Waveform of {}, board {}, around cycle {} ({:.1f} ns)", run, fault.board,
                   fault.cycle, static_cast<double>(fault.cycle * sim::kNetworkPeriodPs) / 1e3));
  keep(kCapture, "Frames of " + run);
  if (!doubt.empty()) say(doubt);
}

void note_runs_before(const Result& result, std::vector<std::string>& notes) {
  bool was_last = true;
  for (const auto& [name, runs] :
       {std::pair{"resets", "runs that a reset cut off in mid-traffic"},
        std::pair{"earlier_runs", "runs that passed on the same board, with no reset since"}}) {
    const auto made = result.findings.metrics.find(name);
    if (made == result.findings.metrics.end()) continue;
    const std::string key = std::string("board.") + name;
    if (made->second > 0)
      notes.push_back(
          fmt::format("Before this came {}: {}. Try --set {}=0.", runs, made->second, key));
    if (result.parameters.at(key) != Value(static_cast<std::int64_t>(made->second)))
      was_last = false;
  }
  if (!was_last)
    notes.emplace_back("It failed before its last run, with a seed drawn from the case's.");
}

bool is_evidence(const std::string& name) {
  if (name == kWaveform || name == kCapture || name == "waveform.fst") return true;
  constexpr std::string_view kStem = "waveform-";
  const std::size_t end = name.find_first_not_of("0123456789", kStem.size());
  return name.starts_with(kStem) && end != std::string::npos && name.substr(end) == ".fst";
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), fs::directory_iterator()};
}

}  // namespace

fs::path case_folder(const Case& planned, const Options& options, bool by_case) {
  return by_case ? options.out / "cases" / planned.name : options.out;
}

void set_aside_evidence(const fs::path& out, const std::vector<fs::path>& inputs) {
  std::vector<fs::path> folders = entries_of(out / "cases");
  folders.push_back(out);
  for (const fs::path& folder : folders) {
    for (const fs::path& file : entries_of(folder)) {
      if (is_evidence(file.filename()) && !is_among(file, inputs)) make_way(file);
    }
  }
}

ProbeSettings waveform_span(const std::string& text) {
  constexpr std::uint64_t kLastCycle = 1'000'000'000'000'000;  // Its picoseconds fit 64 bits.
  const auto read = [](std::string_view digits, std::uint64_t& cycle) {
    const char* end = digits.data() + digits.size();
    const auto [next, error] = std::from_chars(digits.data(), end, cycle);
    return error == std::errc() && next == end && cycle <= kLastCycle;
  };
  ProbeSettings span;
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos || !read(text.substr(0, colon), span.first_cycle) ||
      !read(text.substr(colon + 1), span.last_cycle) || span.first_cycle >= span.last_cycle) {
    throw InputError(
        "--waveform {}: must be a cycle of the network clock and a later one, such as 2000:5000",
        text);
  }
  return span;
}

std::vector<std::string> first_notes(const Case& planned, const Result& result,
                                     const Chains& chains, const fs::path& folder) {
  std::vector<std::string> notes;
  if (const ProbeSettings& probe = planned.probe; !probe.waveform_file.empty()) {
    const std::string span = fmt::format("cycles {} to {}", probe.first_cycle, probe.last_cycle);
    for (std::size_t board = 0; exists(waveform_of_board(probe.waveform_file, board)); ++board) {
      notes.push_back(fmt::format("Waveform of board {}, {}: {}", board, span,
                                  waveform_of_board(probe.waveform_file, board).string()));
    }
    if (notes.empty()) notes.push_back("No waveform: the run ended too early for " + span + ".");
  }
  if (result.verdict() == report::Verdict::failed) {
    const Check* root = root_check(result);
    if (root != nullptr && !stage_of(*root).empty())
      notes.push_back(fmt::format("First wrong stage: {} ({}).", stage_of(*root), root->name));
    note_runs_before(result, notes);
    notes.push_back("Replay: " + replay_command(planned,
                                                chain_named(chains, planned.chain, planned.name),
                                                folder));
  }
  return notes;
}

void explain_failures(std::span<const Case> cases, const Options& options, const Chains& chains,
                      Outcome& outcome) {
  const Interruptions interruptions;
  std::set<std::string> causes;
  for (std::size_t index = 0; index < cases.size() && causes.size() < options.explain; ++index) {
    const std::optional<Fault> fault = fault_of(outcome.results[index]);
    if (!fault || !causes.insert(fault->cause).second) continue;
    write_output(options.out, outcome);
    show(fmt::format("Rerunning {}, which failed in cycle {} (Ctrl-C skips this)\n",
                     cases[index].name, fault->cycle));
    const Say say = [&](const std::string& note) {
      outcome.results[index].findings.notes.push_back(note);
      show(fmt::format("      {}\n", note));
    };
    try {
      explain({cases[index], *fault}, chains, case_folder(cases[index], options, outcome.by_case),
              say);
    } catch (const Interrupted&) {
      return say("No waveform: the rerun was interrupted.");
    } catch (const std::exception& error) {
      say(fmt::format("No waveform: {}", error.what()));
    }
  }
}

}  // namespace daqloop::testbench

// daqloop's side of cocotb_packetizer.py. It plays a file of stimulus into the packetizer as
// `regress` would: in quanta, through the simulator process and its SystemC link.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <stdexcept>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/board/builder.hpp"
#include "daqloop/sim/simulator.hpp"

namespace {
using namespace daqloop;

constexpr std::size_t kCycleBytes = 10;
constexpr std::size_t kQuantumCycles = 10'000'000 / sim::kNetworkPeriodPs;  // The loop's 10 us.

// Of this process, and of its children that have ended.
double cpu_time_s() {
  double sum_s = 0;
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime})
      sum_s += static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  }
  return sum_s;
}

std::vector<sim::Departure> play(const std::filesystem::path& library, ByteView stimulus) {
  sim::Simulator simulator({.board_library = library.string(),
                            .seed = 1,
                            .stimulus_period_ps = sim::kNetworkPeriodPs,
                            .stimulus_cycle_bytes = kCycleBytes,
                            .links = {{.rate_gbps = 1000}}});  // So that tready stays high.
  simulator.run({.stimulus_cycles = 1});  // The stimulus clock starts a cycle late.
  std::vector<sim::Departure> departures;
  while (stimulus.size() >= kCycleBytes) {
    const std::size_t cycles = std::min(kQuantumCycles, stimulus.size() / kCycleBytes);
    const ByteView quantum = stimulus.first(cycles * kCycleBytes);
    stimulus = stimulus.subspan(quantum.size());
    sim::QuantumReport report =
        simulator.run({.stimulus_cycles = cycles, .stimulus = {quantum.begin(), quantum.end()}});
    if (!report.faults.empty()) throw std::runtime_error(report.faults.front());
    if (!report.dropped_cycles.empty()) throw std::runtime_error("the packetizer refused a beat");
    for (sim::Departure& departure : report.departures) departures.push_back(std::move(departure));
  }
  return departures;
}

}  // namespace

// Prints the CPU time, then each frame with the cycle of its last beat.
int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: daqloop-bench-packetizer STIMULUS RTL_FOLDER...");
  sim::BoardRecipe recipe{"packetizer_board", {"stream", "net"}};
  for (int i = 2; i < argc; ++i) recipe.folders.push_back(std::filesystem::absolute(argv[i]));
  const sim::BuiltBoard board = sim::build_board(recipe);
  const std::string text = read_file(argv[1]);
  const Bytes stimulus(text.begin(), text.end());

  const double started_s = cpu_time_s();
  const std::vector<sim::Departure> departures = play(board.library, stimulus);
  fmt::print("{}\n", cpu_time_s() - started_s);
  for (const sim::Departure& sent : departures)
    fmt::print("{} {:02x}\n", sent.end_ps / sim::kNetworkPeriodPs, fmt::join(sent.frame, ""));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

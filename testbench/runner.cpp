#include "daqloop/testbench/runner.hpp"

#include <poll.h>

#include <algorithm>
#include <memory>

#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/worker.hpp"

namespace daqloop::testbench {
namespace {

struct Seat {
  std::unique_ptr<Worker> worker;
  std::optional<std::size_t> running;
};

// Null if none has finished yet.
Seat* wait_for_any(std::vector<Seat>& seats) {
  constexpr int kSignalCheckMs = 200;
  std::vector<pollfd> waits;
  waits.reserve(seats.size());
  for (Seat& seat : seats) {
    waits.push_back({.fd = seat.running ? seat.worker->descriptor() : -1, .events = POLLIN});
  }
  if (poll(waits.data(), waits.size(), kSignalCheckMs) <= 0) return nullptr;
  const auto ready = std::find_if(waits.begin(), waits.end(),
                                  [](const pollfd& wait) { return wait.revents != 0; });
  return &seats[ready - waits.begin()];
}

}  // namespace

bool run_cases(std::span<const Case> cases, const Chains& chains, std::size_t jobs,
               const std::function<void(std::size_t, Result)>& finished) {
  const Interruptions interruptions;
  std::vector<Seat> seats(std::min(jobs, cases.size()));
  std::size_t started = 0;
  for (std::size_t ended = 0; ended < cases.size();) {
    for (Seat& seat : seats) {
      if (seat.running || started == cases.size()) continue;
      if (!seat.worker) seat.worker = std::make_unique<Worker>();
      seat.worker->start(cases[started]);
      seat.running = started++;
    }
    Seat* seat = wait_for_any(seats);
    if (Interruptions::has_come()) return false;
    if (seat == nullptr) continue;

    const std::size_t index = std::exchange(seat->running, std::nullopt).value();
    std::optional<Result> result = seat->worker->finish();
    if (!result) {
      result =
          unfinished_result(cases[index], chains, "the worker ended with " + seat->worker->stop());
      seat->worker.reset();
    }
    finished(index, std::move(*result));
    ++ended;
  }
  return true;
}

}  // namespace daqloop::testbench

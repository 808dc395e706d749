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
  std::optional<Job> running;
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

void finish(Seat& seat, const Chains& chains) {
  const Job job = std::exchange(seat.running, std::nullopt).value();
  std::optional<Result> result;
  try {
    result = seat.worker->finish();
  } catch (const InputError& error) {
    if (!job.refused) throw;
    return job.refused(error);
  }
  if (!result) {
    result = unfinished_result(job.planned, chains, "the worker ended with " + seat.worker->stop());
    seat.worker.reset();
  }
  job.finished(std::move(*result));
}

}  // namespace

bool run_jobs(const std::function<std::optional<Job>()>& next, const Chains& chains,
              std::size_t workers) {
  const Interruptions interruptions;
  std::vector<Seat> seats(workers);
  while (true) {
    for (Seat& seat : seats) {
      if (seat.running) continue;
      seat.running = next();
      if (!seat.running) break;
      if (!seat.worker) seat.worker = std::make_unique<Worker>();
      seat.worker->start(seat.running->planned);
    }
    if (std::none_of(seats.begin(), seats.end(),
                     [](const Seat& seat) { return seat.running.has_value(); }))
      return true;
    Seat* seat = wait_for_any(seats);
    if (Interruptions::has_come()) return false;
    if (seat != nullptr) finish(*seat, chains);
  }
}

bool run_cases(std::span<const Case> cases, const Chains& chains, std::size_t jobs,
               const std::function<void(std::size_t, Result)>& finished) {
  std::size_t started = 0;
  const auto next = [&]() -> std::optional<Job> {
    if (started == cases.size()) return std::nullopt;
    const std::size_t index = started++;
    return Job{cases[index], [&, index](Result result) { finished(index, std::move(result)); }};
  };
  return run_jobs(next, chains, std::min(jobs, cases.size()));
}

}  // namespace daqloop::testbench

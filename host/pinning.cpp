#include "daqloop/host/pinning.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <span>

#include "daqloop/core/error.hpp"

namespace daqloop::host {
namespace {

std::vector<int> cpus_in(std::string_view list) {
  const auto number = [&](std::string_view text) {
    int cpu = -1;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), cpu);
    if (error != std::errc() || end != text.end() || cpu < 0 || cpu >= CPU_SETSIZE)
      throw InputError("--cpus {}: must be numbers and ranges, such as 2,4-6", list);
    return cpu;
  };
  std::vector<int> cpus;
  for (std::size_t start = 0; start <= list.size();) {
    const std::string_view item = list.substr(start, list.find(',', start) - start);
    start += item.size() + 1;
    const std::size_t dash = item.find('-');
    const int first = number(item.substr(0, dash));
    const int last = dash == std::string_view::npos ? first : number(item.substr(dash + 1));
    if (last < first) throw InputError("--cpus {}: the range {} runs backwards", list, item);
    for (int cpu = first; cpu <= last; ++cpu) {
      if (std::ranges::count(cpus, cpu) > 0)
        throw InputError("--cpus {}: names {} twice", list, cpu);
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

std::vector<pid_t> threads() {
  std::vector<pid_t> ids;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task"))
    ids.push_back(std::stoi(task.path().filename()));
  return ids;
}

void pin(pid_t thread, std::span<const int> cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  sched_setaffinity(thread, sizeof set, &set);  // It fails only for a thread that has just ended.
}

}  // namespace

Pinning::Pinning(std::string_view list) {
  if (list.empty()) return;
  cpus_ = cpus_in(list);
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (const int cpu : cpus_) {
    if (!CPU_ISSET(cpu, &allowed))
      throw MachineError("--cpus {}: this process has no CPU {}: see `taskset -cp $$`", list, cpu);
  }
  confine();
}

void Pinning::spread() const {
  if (cpus_.size() < 2) return;
  std::size_t others = 0;
  for (const pid_t thread : threads()) {
    const std::size_t index = thread == gettid() ? 0 : 1 + others++ % (cpus_.size() - 1);
    pin(thread, std::span(cpus_).subspan(index, 1));
  }
}

void Pinning::confine() const {
  if (cpus_.empty()) return;
  for (const pid_t thread : threads()) pin(thread, cpus_);
}

}  // namespace daqloop::host

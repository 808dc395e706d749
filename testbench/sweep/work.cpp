#include "daqloop/testbench/sweep/work.hpp"

#include <unistd.h>

#include <algorithm>

#include "daqloop/core/random.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/runner.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench::sweep {
namespace {

// One line that is rewritten on a terminal, and a line a minute in a batch job's log.
class Progress {
 public:
  explicit Progress(std::size_t planned) : planned_(planned) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_terminal_) std::fputs("\r\033[K", stderr);
  }

  void advance() {
    ++ended_;
    if (shown_.elapsed_s() < (is_terminal_ ? 0.2 : 60)) return;
    shown_ = Stopwatch();
    const double each_s = started_.elapsed_s() / static_cast<double>(ended_);
    fmt::print(stderr, "{}{} of {} cases, about {} left{}", is_terminal_ ? "\r\033[K" : "", ended_,
               planned_, duration_text(each_s * static_cast<double>(planned_ - ended_)),
               is_terminal_ ? "" : "\n");
  }

 private:
  std::size_t planned_;
  std::size_t ended_ = 0;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  Stopwatch started_;
  Stopwatch shown_;
};

}  // namespace

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

Work::Work(const Plan& plan, Store& store, bool any_build)
    : plan_(plan), store_(store), any_build_(any_build), is_left_(plan.size()) {
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const Slot slot = plan.slot(index);
    if (progress_of(slot).second.empty()) continue;
    is_left_[index] = true;
    ++left_;
    const std::optional<Store::Found> other = store.find(plan.key_of(slot), true);
    if (!any_build && other && !other->is_of_this_build) ++outdated_;
  }
}

std::pair<std::optional<Record>, Texts> Work::progress_of(const Slot& slot) const {
  std::optional<Store::Found> found = store_.find(plan_.key_of(slot), any_build_);
  Texts lacking = plan_.estimators();
  if (!found || !found->record.passed()) return {std::nullopt, lacking};
  std::erase_if(lacking, [&](const std::string& name) {
    return std::ranges::count(found->record.estimators, name) > 0;
  });
  // One record never mixes two builds.
  if (!lacking.empty() && !found->is_of_this_build) return {std::nullopt, plan_.estimators()};
  return {std::move(found->record), lacking};
}

bool Work::run(const Chains& chains, std::size_t jobs, const Seen& seen) {
  Progress progress(left_);
  std::size_t index = 0;
  const auto next = [&]() -> std::optional<Job> {
    for (; index < is_left_.size(); ++index) {
      if (!is_left_[index]) continue;
      const Slot slot = plan_.slot(index);
      auto [earlier, lacking] = progress_of(slot);
      if (lacking.empty()) {  // A hypercube over whole numbers can have a point twice.
        --left_;
        progress.advance();
        continue;
      }
      ++index;
      Case planned = plan_.case_of(slot, lacking);
      return Job{
          std::move(planned),
          [&, slot, earlier = std::move(earlier), lacking = lacking](Result result) mutable {
            plan_.require_unchanged(slot);
            Record record = record_of(std::move(result), lacking);
            if (earlier) extend(*earlier, std::exchange(record, {}));
            const Record& whole = earlier ? *earlier : record;
            const CaseKey key = plan_.key_of(slot);
            store_.put(key, plan_.settings_of(slot.point), whole);
            --left_;
            progress.advance();
            seen(whole);
          },
          [&, slot](const InputError& error) { throw located(error, plan_.describe(slot)); }};
    }
    return std::nullopt;
  };
  return run_jobs(next, chains, jobs);
}

// A seeded sample without repeats, so that a small study is timed whole.
double Work::time_cases(std::size_t begin, std::size_t end, const Chains& chains,
                        const Seen& seen) const {
  constexpr std::size_t kFewest = 3;
  constexpr std::size_t kMost = 64;
  constexpr double kPatienceS = 4;
  Random random(0, "cases to time");
  std::vector<std::size_t> sample;
  std::size_t count = 0;
  for (std::size_t index = begin; index < end; ++index) {
    if (!is_left_[index]) continue;
    const std::size_t place = random.below(++count);
    if (sample.size() < kMost) {
      sample.push_back(index);
      std::swap(sample.back(), sample[place]);
    } else if (place < kMost) {
      sample[place] = index;
    }
  }
  if (count == 0) return 0;

  Moments seconds;
  const Stopwatch stopwatch;
  std::size_t taken = 0;
  const auto next = [&]() -> std::optional<Job> {
    const double patience_s = taken < kFewest ? 5 * kPatienceS : kPatienceS;
    if (taken == sample.size() || taken > seconds.count() || stopwatch.elapsed_s() > patience_s)
      return std::nullopt;
    const Slot slot = plan_.slot(sample[taken++]);
    const Texts lacking = progress_of(slot).second;
    return Job{plan_.case_of(slot, lacking), [&, lacking, handed = Stopwatch()](Result result) {
                 seconds.add(handed.elapsed_s());
                 if (lacking == plan_.estimators()) seen(record_of(std::move(result), lacking));
               }};
  };
  if (!run_jobs(next, chains, 1)) throw Interrupted();
  return seconds.mean() * static_cast<double>(count);
}

double Work::estimate_seconds(const Chains& chains, const Seen& seen) const {
  return time_cases(0, plan_.sample_size(), chains, seen) +
         time_cases(plan_.sample_size(), plan_.size(), chains, seen);
}

}  // namespace daqloop::testbench::sweep

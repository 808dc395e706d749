#include "daqloop/testbench/mutate/campaign.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>

#include "daqloop/sim/board/driver/mutants.hpp"

namespace daqloop::testbench::mutation {
namespace {

// Each switch slows the board a little, and each schema costs a build and a run of its scenarios.
constexpr std::size_t kMostSwitches = 250;
static_assert(kMostSwitches < kDaqloopMutantSlots);

// A board that sends for ever makes progress, so the stall limit would not end it.
std::uint64_t give_up_cycle(const Case& planned, std::uint64_t unmutated_cycles) {
  constexpr std::uint64_t kSpareCycles = 20'000'000;
  const auto stall_limit = planned.settings.find("run.stall_limit_cycles");
  return 10 * unmutated_cycles + kSpareCycles +
         (stall_limit != planned.settings.end()
              ? 2 * std::get<std::int64_t>(stall_limit->second.value)
              : 0);
}

void build_all(std::deque<Schema>& schemata, std::size_t jobs) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t at = next++; at < schemata.size(); at = next++) build(schemata[at]);
  };
  std::vector<std::future<void>> threads;
  while (threads.size() < std::min(jobs, schemata.size()))
    threads.push_back(std::async(std::launch::async, work));
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

Campaign::Campaign(const Subject& subject, const std::vector<Mutant>& sample, Trials& trials)
    : subject_(subject),
      sample_(sample),
      trials_(trials),
      unmutated_(subject.scenarios.size()),
      attempts_(sample.size()) {
  for (const Mutant& mutant : sample) verdicts_.push_back({&mutant});
}

bool Campaign::run_unmutated() {
  for (std::size_t at = 0; at < unmutated_.size(); ++at) {
    trials_.add({.scenario = &subject_.scenarios[at],
                 .must_pass = true,
                 .done = [this, at](const Record& record) { unmutated_[at] = record; }});
  }
  return trials_.run() && trials_.failures().empty();
}

sim::BoardRecipe Campaign::recipe_of(std::size_t scenario) const {
  sim::BoardRecipe recipe = subject_.designs[subject_.scenarios[scenario].design].recipe;
  recipe.parameters = unmutated_[scenario].rtl_parameters;
  recipe.edited_files = unmutated_[scenario].rtl_edits;
  return recipe;
}

bool Campaign::prepare_switches(std::size_t jobs) {
  std::vector<std::vector<std::size_t>> users;  // The scenarios of each schema.
  for (std::size_t at = 0; at < unmutated_.size(); ++at) {
    const sim::BoardRecipe recipe = recipe_of(at);
    bool is_known = false;
    for (std::size_t index = 0; index < schemata_.size(); ++index) {
      if (schemata_[index].recipe != recipe) continue;
      users[index].push_back(at);
      is_known = true;
    }
    if (is_known) continue;
    std::size_t count = 0;
    for (const Mutant& mutant : sample_) {
      if (!mutant.can_be_switched() ||
          !subject_.designs[subject_.scenarios[at].design].holds(mutant))
        continue;
      if (count++ % kMostSwitches == 0) {
        schemata_.push_back({recipe});
        users.push_back({at});
      }
      schemata_.back().mutants.push_back(&mutant);
    }
  }
  build_all(schemata_, jobs);

  for (std::size_t index = 0; index < schemata_.size(); ++index) {
    const Schema* schema = &schemata_[index];
    if (schema->mutants.empty()) continue;
    for (const std::size_t at : users[index]) {
      const auto note = [this, schema, at](const Record& record) {
        for (std::size_t slot = 1; slot <= schema->mutants.size(); ++slot) {
          attempts_[schema->mutants[slot - 1] - sample_.data()].push_back(
              {at, schema, slot, record.differences.at(slot - 1)});
        }
      };
      trials_.add({.scenario = &subject_.scenarios[at],
                   .probe = {.edited_files = schema->edited_files},
                   .switches = schema->mutants.size(),
                   .must_pass = true,
                   .done = note});
    }
  }
  return trials_.run() && trials_.failures().empty();
}

// Switches come first, by their cost for each chance of a catch. Then builds, the smallest first.
Campaign::Attempts Campaign::attempts_for(std::size_t mutant) const {
  Attempts attempts = attempts_[mutant];
  for (std::size_t at = 0; at < unmutated_.size(); ++at) {
    const auto is_it = [&](const Attempt& attempt) { return attempt.scenario == at; };
    if (subject_.designs[subject_.scenarios[at].design].holds(sample_[mutant]) &&
        std::none_of(attempts.begin(), attempts.end(), is_it)) {
      attempts.push_back({.scenario = at, .differences = 1});
    }
  }
  // Where its value never differed, a mutant changes nothing.
  std::erase_if(attempts, [](const Attempt& attempt) { return attempt.differences == 0; });
  const auto rank = [&](const Attempt& attempt) {
    const std::size_t size =
        subject_.designs[subject_.scenarios[attempt.scenario].design].size_bytes;
    const auto cost = static_cast<double>(size * unmutated_[attempt.scenario].cycles);
    const double chance = std::bit_width(attempt.differences);
    return std::tuple(attempt.schema != nullptr ? 0 : size, cost / (chance * chance),
                      attempt.scenario);
  };
  std::sort(attempts.begin(), attempts.end(),
            [&](const Attempt& a, const Attempt& b) { return rank(a) < rank(b); });
  return attempts;
}

bool Campaign::hunt(const std::function<void(Verdict&)>& decided) {
  decided_ = decided;
  for (std::size_t mutant = 0; mutant < sample_.size(); ++mutant) {
    attempts_[mutant] = attempts_for(mutant);
    try_next(mutant);
  }
  return trials_.run();
}

void Campaign::try_next(std::size_t mutant) {
  Verdict& verdict = verdicts_[mutant];
  if (verdict.scenarios_run == attempts_[mutant].size()) {
    verdict.fate = !verdict.scenario.empty()   ? Fate::undecided
                   : verdict.scenarios_run > 0 ? Fate::survived
                                               : Fate::unreached;
    return decided_(verdict);
  }
  const Attempt& attempt = attempts_[mutant][verdict.scenarios_run];
  Trials::Order order{.scenario = &subject_.scenarios[attempt.scenario],
                      .done = [this, mutant](const Record& record) { take(mutant, record); }};
  order.probe.give_up_cycle =
      give_up_cycle(order.scenario->planned, unmutated_[attempt.scenario].cycles);
  if (attempt.schema != nullptr) {
    order.probe.edited_files = attempt.schema->edited_files;
    order.switches = attempt.schema->mutants.size();
    order.slot_on = attempt.slot;
  } else {
    verdict.has_own_build = true;
    order.probe.variant = sim::Variant::quick;
    order.probe.edited_files = {{verdict.mutant->source->path, verdict.mutant->mutated_text()}};
  }
  trials_.add(std::move(order));
}

void Campaign::take(std::size_t mutant, const Record& record) {
  Verdict& verdict = verdicts_[mutant];
  const Attempt& attempt = attempts_[mutant][verdict.scenarios_run++];
  if (record.kind != Record::Kind::passed) {
    verdict.scenario = subject_.scenarios[attempt.scenario].planned.name;
    verdict.check = record.check;
    verdict.detail = record.detail;
  }
  if (record.kind == Record::Kind::passed || record.kind == Record::Kind::undecided)
    return try_next(mutant);
  verdict.fate = record.kind == Record::Kind::failed ? Fate::caught : Fate::does_not_compile;
  decided_(verdict);
}

}  // namespace daqloop::testbench::mutation

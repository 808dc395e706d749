#include "daqloop/testbench/replay/cut_down.hpp"

#include <algorithm>
#include <cmath>

#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/runner.hpp"

namespace daqloop::testbench {
namespace {

constexpr int kLengthAttempts = 8;

using Changes = std::vector<std::pair<std::string, Value>>;

bool is_upset(const Parameter& row) {
  return (row.owner == Owner::link && row.name.ends_with("_percent")) ||
         row.name == "link.impostors_per_end" || row.name == "board.resets" ||
         row.name == "board.random_accesses" || row.name == "board.clock_offset_percent";
}

class Search {
 public:
  Search(Failure failure, const Chains& chains)
      : best_(std::move(failure)),
        given_(best_.planned.overrides),
        chains_(chains),
        chain_(chain_named(chains, best_.planned.chain, best_.planned.name)),
        patience_cycles_(patience_cycles(best_.fault)) {}

  // Bisects the ratio, since a run may be a million times too long.
  void shorten() {
    const ParameterTable table = chain_.parameters();
    const auto row = std::find_if(table.begin(), table.end(), [](const Parameter& each) {
      return each.owner == Owner::run && each.minimum > 0;
    });
    if (row == table.end()) return;
    const Parameters parameters = resolve(best_.planned, chain_);
    const bool is_whole = std::holds_alternative<std::int64_t>(row->fallback);
    double failing = is_whole ? static_cast<double>(parameters.integer(row->name))
                              : parameters.number(row->name);
    double passing = 0;
    double length = row->minimum;
    for (int attempt = 0; attempt < kLengthAttempts && passing < length && length < failing;
         ++attempt) {
      Changes shorter = {{row->name, length}};
      if (is_whole) shorter[0].second = static_cast<std::int64_t>(length);
      (adopt(shorter) ? failing : passing) = length;
      const double middle = std::sqrt(passing * failing);
      length = is_whole ? std::ceil(middle) : std::stod(fmt::format("{:.2g}", middle));
    }
  }

  // All at once, as most faults need none of them; else one by one.
  void calm() {
    const Parameters parameters = resolve(best_.planned, chain_);
    Changes upsets;
    for (const Parameter& row : parameters.table()) {
      if (is_upset(row) && !parameters.is_default(row.name))
        upsets.emplace_back(row.name, row.fallback);
    }
    if (upsets.empty() || adopt(with_dependants(upsets)) || upsets.size() == 1) return;
    for (const auto& upset : upsets) adopt(with_dependants({upset}));
  }

  [[nodiscard]] const Failure& best() const { return best_; }

 private:
  // Settings that would have no effect any more are refused, so they go too.
  [[nodiscard]] Changes with_dependants(Changes changes) const {
    Parameters after = resolve(best_.planned, chain_);
    for (const auto& [name, value] : changes) after.set(name, value, "--set");
    const auto reset = [&](const char* name) {
      if (!after.is_default(name)) changes.emplace_back(name, after.find(name)->fallback);
    };
    if (after.is_default("link.pause_percent")) reset("link.pause_us");
    if (after.is_default("link.reordering_percent") && after.is_default("link.duplication_percent"))
      reset("link.reordering_us");
    reset("check.require_faults");
    return changes;
  }

  bool adopt(const Changes& changes) {
    if (spent_cycles_ + patience_cycles_ > kSearchCycles) return false;
    Case smaller = best_.planned;
    std::map<std::string, std::string> changed = changed_;
    for (const auto& [name, value] : changes) {
      smaller.settings[name] = {value, "--set"};
      changed[name] = name + '=' + daqloop::to_text(value);
    }
    smaller.overrides = given_;
    for (const auto& [name, text] : changed) {
      std::erase_if(smaller.overrides, [prefix = name + '='](const std::string& earlier) {
        return earlier.starts_with(prefix);
      });
      smaller.overrides.push_back(text);
    }
    smaller.probe.give_up_cycle = patience_cycles_;
    std::optional<Fault> fault;
    try {
      resolve(smaller, chain_);
      fault = fault_of(rerun(smaller, chains_));
    } catch (const InputError&) {  // The chain cannot run so.
      return false;
    }
    spent_cycles_ += fault ? fault->simulated_cycles : patience_cycles_;
    if (!fault || fault->cause != best_.fault.cause) return false;
    best_ = {std::move(smaller), std::move(*fault)};
    changed_ = std::move(changed);
    return true;
  }

  Failure best_;
  std::vector<std::string> given_;
  std::map<std::string, std::string> changed_;  // Overrides, by their keys.
  const Chains& chains_;
  const Chain& chain_;
  std::uint64_t patience_cycles_;
  std::uint64_t spent_cycles_ = 0;
};

}  // namespace

std::uint64_t patience_cycles(const Fault& fault) {
  constexpr std::uint64_t kSomeQuanta = 10'000;
  return fault.simulated_cycles + fault.cycle / 4 + kSomeQuanta;
}

Result rerun(const Case& planned, const Chains& chains) {
  Result result;
  if (!run_cases({&planned, 1}, chains, 1,
                 [&](std::size_t, Result ended) { result = std::move(ended); })) {
    throw Interrupted();
  }
  return result;
}

Failure cut_down(Failure failure, const Chains& chains) {
  Search search(std::move(failure), chains);
  search.calm();
  search.shorten();
  return search.best();
}

}  // namespace daqloop::testbench

#include "daqloop/testbench/replay/cut_down.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/runner.hpp"

namespace daqloop::testbench {
namespace {

constexpr int kLengthAttempts = 8;
constexpr std::uint64_t kQuickCycles = 2'000'000;  // The most for a test of the repair.

using Changes = std::vector<std::pair<std::string, Value>>;

bool is_upset(const Parameter& row) {
  return (row.owner == Owner::link && row.name.ends_with("_percent")) ||
         row.name == "link.impostors_per_end" || row.name == "board.resets" ||
         row.name == "board.earlier_runs" || row.name == "board.random_accesses" ||
         row.name == "board.clock_offset_percent";
}

std::optional<Parameter> length_parameter(const Chain& chain) {
  for (const Parameter& row : chain.parameters()) {
    if (row.owner == Owner::run && row.minimum > 0) return row;
  }
  return {};
}

class Search {
 public:
  Search(Failure failure, const Chains& chains)
      : best_(std::move(failure)),
        given_(best_.planned.overrides),
        chains_(chains),
        chain_(chain_named(chains, best_.planned.chain, best_.planned.name)),
        length_(length_parameter(chain_)),
        patience_cycles_(patience_cycles(best_.fault)) {}

  // Bisects the ratio, since a run may be a million times too long.
  void shorten() {
    if (!length_) return;
    double failing = length_of(best_.planned);
    double passing = 0;
    double length = length_->minimum;
    for (int attempt = 0; attempt < kLengthAttempts && passing < length && length < failing;
         ++attempt) {
      (adopt(with_length(length)) ? failing : passing) = length;
      length = rounded(std::sqrt(passing * failing));
    }
  }

  // A run that is too short for the host's checks fails on sound RTL too. So this climbs back
  // towards the whole case's length, in equal ratios.
  std::optional<Case> repair_test(const Case& whole) {
    if (whole.rtl_folder.empty() || best_.planned.overrides == given_) return {};
    if (passes_without_users_rtl(best_.planned)) return best_.planned;
    if (!length_) return {};
    const double shortest = length_of(best_.planned);
    const double ratio = length_of(whole) / shortest;
    double tried = shortest;
    for (const double share : {0.25, 0.5, 0.75, 0.9}) {
      const double length = rounded(shortest * std::pow(ratio, share));
      if (length <= std::exchange(tried, length) || length >= length_of(whole)) continue;
      const Changes longer = with_length(length);
      if (passes_without_users_rtl(changed_by(longer)) && adopt(longer)) return best_.planned;
    }
    return {};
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

  [[nodiscard]] bool is_length_whole() const {
    return std::holds_alternative<std::int64_t>(length_.value().fallback);
  }

  [[nodiscard]] double length_of(const Case& planned) const {
    const Parameters parameters = resolve(planned, chain_);
    const std::string& name = length_.value().name;
    return is_length_whole() ? static_cast<double>(parameters.integer(name))
                             : parameters.number(name);
  }

  [[nodiscard]] double rounded(double length) const {
    return is_length_whole() ? std::ceil(length) : std::stod(fmt::format("{:.2g}", length));
  }

  [[nodiscard]] Changes with_length(double length) const {
    return {{length_.value().name,
             is_length_whole() ? Value(static_cast<std::int64_t>(length)) : Value(length)}};
  }

  [[nodiscard]] Case changed_by(const Changes& changes) const {
    Case changed = best_.planned;
    for (const auto& [name, value] : changes) {
      changed.settings[name] = {value, "--set"};
      const std::string prefix = name + '=';
      std::erase_if(changed.overrides,
                    [&](const std::string& earlier) { return earlier.starts_with(prefix); });
      changed.overrides.push_back(prefix + daqloop::to_text(value));
    }
    return changed;
  }

  [[nodiscard]] bool passes_without_users_rtl(Case planned) const {
    planned.rtl_folder.clear();
    planned.probe.give_up_cycle = kQuickCycles;
    try {
      resolve(planned, chain_);
      return rerun(planned, chains_).passed();
    } catch (const InputError&) {  // The chain cannot run so, or has no other RTL.
      return false;
    }
  }

  bool adopt(const Changes& changes) {
    if (spent_cycles_ + patience_cycles_ > kSearchCycles) return false;
    Case smaller = changed_by(changes);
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
    return true;
  }

  Failure best_;
  std::vector<std::string> given_;
  const Chains& chains_;
  const Chain& chain_;
  std::optional<Parameter> length_;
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

CutDown cut_down(const Failure& failure, const Chains& chains) {
  Search search(failure, chains);
  search.calm();
  search.shorten();
  Failure shortest = search.best();
  return {std::move(shortest), search.repair_test(failure.planned)};
}

}  // namespace daqloop::testbench

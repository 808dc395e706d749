#include "daqloop/own/estimators.hpp"

#include <cmath>

#include "daqloop/own/names.hpp"
#include "daqloop/testbench/loop/estimators.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::own {

Texts wanted_estimators(const api::Chain& chain, const Parameters& parameters) {
  return testbench::wanted_estimators(
      parameters, chain.estimators,
      chain.estimators.empty() ? Texts() : Texts{chain.estimators[0]});
}

Estimators::Estimators(const api::Chain& chain, api::Setup& setup, const Parameters& parameters)
    : setup_(setup) {
  estimators_.emplace_back(chain.name, "", *setup.kernel);
  for (const std::string& name : wanted_estimators(chain, parameters)) {
    if (name == chain.estimators[0]) {
      estimators_[0].name = name;
    } else {
      estimators_.emplace_back(chain.name, name, *setup.other_kernels.at(name));
    }
  }
}

api::Batch Estimators::process(std::uint64_t first_record, ByteView records) {
  api::Batch batch{.first_record = first_record,
                   .records = records,
                   .lost_records = first_record - std::min(first_record, next_record_)};
  next_record_ = first_record + records.size() / setup_.board.record_bytes;
  for (Estimator& each : estimators_) {
    each.results.clear();
    const testbench::Stopwatch stopwatch;
    if (records.empty()) {
      each.kernel->finish(each.results);
    } else {
      each.kernel->process(records, each.results);
    }
    each.seconds += stopwatch.elapsed_s();
    batch.results = each.results;
    if (!each.name.empty()) setup_.judge->measure(batch, each);
  }
  batch.results = estimators_[0].results;
  return batch;
}

testbench::Estimates Estimators::tallies() const {
  testbench::Estimates all;
  for (const Estimator& each : estimators_) {
    for (auto [quantity, tally] : each.tallies) {
      tally.seconds = each.seconds;
      tally.independent = setup_.independent_estimates;
      all[{each.name, quantity}] = tally;
    }
  }
  return all;
}

void Estimators::Estimator::add(std::string_view quantity, double estimate, double truth,
                                double bound) {
  if (!std::isfinite(truth))
    throw InputError("the chain {}: quantity {:?}: its truth is {}", chain, quantity, truth);
  tally_of(quantity, bound).add(estimate, truth, bound);
}

void Estimators::Estimator::add_error(std::string_view quantity, double error, double bound) {
  tally_of(quantity, bound).add_error(error, bound);
}

testbench::Tally& Estimators::Estimator::tally_of(std::string_view quantity, double bound) {
  constexpr std::size_t kMostQuantities = 256;
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) throw InputError("the chain {}: quantity {:?}: {}", chain, quantity, rule);
  };
  require(std::isnan(bound) || bound >= 0, "its bound is negative");
  if (const auto known = tallies.find(quantity); known != tallies.end()) return known->second;
  require(is_plain_name(quantity), "must be in small letters, digits and _");
  require(tallies.size() < kMostQuantities,
          fmt::format("an estimator can have only {}", kMostQuantities));
  return tallies[std::string(quantity)];
}

}  // namespace daqloop::own

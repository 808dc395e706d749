#include "daqloop/testbench/case.hpp"

#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/resets.hpp"
#include "daqloop/testbench/replay/fault.hpp"
#include "daqloop/testbench/stopwatch.hpp"

namespace daqloop::testbench {
namespace {

std::filesystem::path capture_path(const Case& planned, const Parameters& parameters) {
  if (!parameters.flag("run.capture") || planned.capture_file.empty()) return {};
  std::filesystem::create_directories(
      std::filesystem::absolute(planned.capture_file).parent_path());
  return planned.capture_file;
}

Result blank_result(const Case& planned, const Parameters& parameters) {
  return {.name = planned.name,
          .chain = planned.chain,
          .description = planned.description,
          .seed = parameters.integer_as<std::uint64_t>("run.seed"),
          .parameters = values_of(parameters),
          .skip_reason = planned.skip_reason};
}

// After another failure the run may have been cut short, which a final block would only repeat.
void add_final_faults(const std::vector<std::string>& faults, Result& result) {
  if (faults.empty() || !result.passed()) return;
  std::vector<Check>& checks = result.findings.checks;
  std::erase_if(checks, [](const Check& check) { return check.name == "board_assertions"; });
  checks.insert(checks.begin(), {"board_assertions", CheckKind::protocol, faults.size(),
                                 static_cast<double>(faults.size()), 0, faults[0]});
}

void tabulate_estimates(Findings& findings) {
  if (findings.estimates.empty()) return;
  report::Table& table = findings.tables["estimators"];
  table = {"Each estimator against the truth, in the quantity's unit",
           {"estimator", "quantity", "fits", "failed", "bias", "spread", "rmse", "bound"}};
  for (const auto& [key, tally] : findings.estimates) {
    table.rows.push_back({key.estimator, key.quantity, static_cast<double>(tally.fits()),
                          static_cast<double>(tally.failed), tally.errors.mean(),
                          tally.errors.spread(), tally.errors.rms(),
                          std::sqrt(tally.squared_bounds.mean())});
  }
}

void drop_pictures(Findings& findings) {
  findings.svg_figures.clear();
  findings.tables.clear();
  findings.arrays.clear();
  findings.text_files.clear();
}

}  // namespace

ParameterTable scenario_parameters(const Chain& chain) {
  ParameterTable table = loop_parameters();
  for (Parameter& parameter : chain.parameters()) table.push_back(std::move(parameter));
  return table;
}

Parameters resolve(const Case& planned, const Chain& chain) {
  Parameters parameters(scenario_parameters(chain));
  for (const auto& [name, setting] : planned.settings) {
    parameters.set(name, setting.value, setting.origin);
  }
  validate_loop(parameters);
  chain.validate(parameters);
  return parameters;
}

Result unfinished_result(const Case& planned, const Chains& chains, std::string cause) {
  Result result =
      blank_result(planned, resolve(planned, chain_named(chains, planned.chain, planned.name)));
  if (!result.skipped()) result.findings.checks.push_back(unfinished_check(std::move(cause)));
  return result;
}

Result run_case(const Case& planned, const Chains& chains) {
  const Stopwatch stopwatch;
  const Chain& chain = chain_named(chains, planned.chain, planned.name);
  Parameters parameters = resolve(planned, chain);
  if (!planned.skip_reason.empty()) return blank_result(planned, parameters);

  Result result = blank_result(planned, parameters);
  Probe probe(planned.probe);
  Resets::run(parameters, result, [&](Parameters& used, Result& found) {
    chain.run({used, planned.backend, planned.rtl_folder, capture_path(planned, used)}, found);
  });
  add_final_faults(probe.final_faults, result);
  locate_fault(probe, result);
  tabulate_estimates(result.findings);
  if (!parameters.flag("run.pictures")) drop_pictures(result.findings);
  result.coverage = std::move(probe.coverage);
  result.parameters = values_of(parameters);
  result.wall_time_s = stopwatch.elapsed_s();
  return result;
}

}  // namespace daqloop::testbench

#include "daqloop/testbench/case.hpp"

#include <chrono>

#include "daqloop/testbench/loop/model_loop.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/rtl_loop.hpp"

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

void run_loop(const Case& planned, const Parameters& parameters, Bench& bench, FrameBook& frames,
              Result& result) {
  Findings& findings = result.findings;
  HostEnd host(parameters, bench.receiver, bench.judge->sink());
  Ledger ledger{.items = bench.items, .item_bytes = bench.receiver.layout.item_bytes};
  if (runs_rtl(parameters)) {
    bench.board.recipe.replacements = planned.rtl_folder;
    if (!planned.rtl_folder.empty())
      bench.board.recipe.parameters.merge(bench.board.default_parameters);
    const sim::BuiltBoard board = sim::build_board(bench.board.recipe);
    result.rtl_hash = board.rtl_hash;
    result.replaced_modules = board.replaced_modules;
    if (!run_rtl_loop(parameters, board.library, capture_path(planned, parameters), bench, frames,
                      host, ledger, findings)) {
      return;
    }
  } else {
    run_model_loop(bench, frames, host, ledger.link);
  }
  ledger.host = host.finish();
  ledger.produced = bench.model->made_items(bench.source->items_produced());
  ledger.processed = bench.judge->conclude(findings);
  findings.checks.push_back(frames.conclude());
  audit(ledger, parameters, findings);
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
  const auto started = std::chrono::steady_clock::now();
  const Chain& chain = chain_named(chains, planned.chain, planned.name);
  Parameters parameters = resolve(planned, chain);
  if (!planned.skip_reason.empty()) return blank_result(planned, parameters);

  FrameBook frames;
  Bench bench = chain.prepare(parameters, planned.backend, frames);
  Result result = blank_result(planned, parameters);
  run_loop(planned, parameters, bench, frames, result);
  result.wall_time_s =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return result;
}

}  // namespace daqloop::testbench

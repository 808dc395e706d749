#include "daqloop/testbench/loop/bench.hpp"

#include "daqloop/testbench/loop/model_loop.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/rtl_loop.hpp"

namespace daqloop::testbench {

void run_framed_loop(const Prepare& prepare, const Trial& trial, Result& result) {
  const Parameters& parameters = trial.parameters;
  Findings& findings = result.findings;
  FrameBook frames;
  Bench bench = prepare(trial.parameters, trial.backend, frames);
  HostEnd host(parameters, bench.receiver, bench.judge->sink());
  Ledger ledger{.items = bench.items, .item_bytes = bench.receiver.layout.item_bytes};
  if (runs_rtl(parameters)) {
    const std::filesystem::path library = build_planned(bench.board, trial, result);
    if (!run_rtl_loop(parameters, library, trial.capture, bench, frames, host, ledger, findings))
      return;
  } else {
    run_model_loop(bench, frames, host, ledger.link);
    ledger.dropped_in_fpga = bench.model->dropped_items();
  }
  ledger.host = host.finish();
  ledger.produced = bench.model->made_items(bench.source->items_produced());
  ledger.processed = bench.judge->conclude(findings);
  findings.checks.push_back(frames.conclude());
  audit(ledger, parameters, findings);
}

}  // namespace daqloop::testbench

#pragma once
#include <string>
#include <vector>

#include "daqloop/testbench/mutate/campaign.hpp"
#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench::mutation {

/// "cdc_fifo:3fa9c2d1  stream/cdc_fifo.sv:49  equality"
std::string heading_of(const Mutant& mutant);
/// Only the lines that it changes, indented.
std::string changed_lines(const Mutant& mutant);
/// The fate and the heading, for the terminal.
std::string to_line(const Verdict& verdict);
/// Those that count against the score, each with its changed lines.
std::string escapes_of(const std::vector<Verdict>& verdicts);

/// Adds the score's checks, metrics, table and diffs to the first result, and the mutants to the
/// report and result.json. Returns a sentence on the score.
std::string summarize(const std::vector<Verdict>& verdicts, double minimum_percent,
                      Outcome& outcome);

}  // namespace daqloop::testbench::mutation

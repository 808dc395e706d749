#pragma once
#include <string>

#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// result.json, as docs/results.md describes it.
std::string to_json(const Outcome& outcome);
std::string to_html(const Outcome& outcome);
std::string to_junit_xml(const Outcome& outcome);
/// The checks of every case.
report::Table check_table(const Outcome& outcome);

/// For the terminal: the verdict and the failed checks; `in_full` adds the rest, and the metrics.
std::string to_text(const Result& result, bool in_full);

}  // namespace daqloop::testbench

#pragma once
#include "daqloop/testbench/tcspc/subject.hpp"
#include "daqloop/testbench/trial.hpp"

// A TCSPC board that is not ours: see docs/foreign-boards.md.
namespace daqloop::testbench::tcspc {

ParameterTable foreign_parameters();
/// Throws InputError for a wrong declaration, or a setting that would have no effect.
void validate_foreign(const Parameters& parameters);
void run_foreign(const Trial& trial, Subject subject, Result& result);

}  // namespace daqloop::testbench::tcspc

#pragma once
#include "daqloop/testbench/trial.hpp"

// A digitizer that is not ours: see docs/foreign-boards.md.
namespace daqloop::testbench::digitizer {

ParameterTable foreign_parameters();
/// Throws InputError for a wrong declaration, or a setting that would have no effect.
void validate_foreign(const Parameters& parameters);
/// For our own board: throws InputError for a setting that only a foreign one can have.
void refuse_foreign_limits(const Parameters& parameters);
void run_foreign(const Trial& trial, Result& result);

}  // namespace daqloop::testbench::digitizer

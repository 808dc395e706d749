#pragma once
#include "daqloop/testbench/commands/commands.hpp"
#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

/// --jobs, or the cores that this process may use.
std::size_t job_count(const Options& options);

/// The GPU, or the CPU's instruction set.
std::string device_of(kernels::Backend backend);

/// An outcome with no result yet. Chooses the back end, says which, and prepares the folder.
Outcome begin(std::string command, const Options& options);
/// Writes the files and prints the verdict.
bool conclude(const Outcome& outcome, const Options& options);

/// To standard output, at once.
void show(std::string_view text);

}  // namespace daqloop::testbench

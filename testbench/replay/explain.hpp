#pragma once
#include <span>

#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/commands/commands.hpp"
#include "daqloop/testbench/output/outcome.hpp"

namespace daqloop::testbench {

std::filesystem::path case_folder(const Case& planned, const Options& options, bool by_case);

/// Renames the waveforms and captures of failures that earlier runs left, but none of `inputs`.
void set_aside_evidence(const std::filesystem::path& out,
                        const std::vector<std::filesystem::path>& inputs);

/// Reads --waveform, whose file it leaves empty. Throws InputError.
ProbeSettings waveform_span(const std::string& text);

/// What is known as soon as a case ends: the waveforms that were asked for, and how to replay it if
/// it failed.
std::vector<std::string> first_notes(const Case& planned, const Result& result,
                                     const Chains& chains, const std::filesystem::path& folder);

/// Stores the verdict. Then cuts down and traces the first failure of each cause, and prints and
/// notes what came of it. No verdict changes, whatever goes wrong.
void explain_failures(std::span<const Case> cases, const Options& options, const Chains& chains,
                      Outcome& outcome);

}  // namespace daqloop::testbench

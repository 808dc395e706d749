#include <chrono>

#include "daqloop/core/files.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/comparison.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/render.hpp"
#include "daqloop/testbench/scenario.hpp"

namespace daqloop::testbench {

bool process(const Chain& chain, const std::vector<std::filesystem::path>& files,
             const Options& options) {
  set_aside_verdict(options.out);
  Parameters given(chain.process_parameters());
  for (const std::string& text : options.overrides) {
    const auto [name, setting] = parse_override(text, given.table());
    given.set(name, setting.value, setting.origin);
  }
  for (const std::filesystem::path& file : files) open_input(file);

  Outcome outcome = begin("process " + chain.name, options);
  outcome.by_case = files.size() > 1;
  CaseNames names;
  for (const std::filesystem::path& file : files) {
    outcome.results.push_back(
        {.name = names.unique(file.filename().string()),
         .chain = chain.name,
         .description = file.string(),
         .seed = static_cast<std::uint64_t>(options.seed.value_or(0)),
         .findings = {.checks = {unfinished_check("the run ended before this file did")}}});
  }
  for (std::size_t index = 0; index < files.size(); ++index) {
    const auto started = std::chrono::steady_clock::now();
    Result& result = outcome.results[index];
    Parameters parameters = given;
    try {
      result.findings = chain.process(
          {files[index], outcome.backend, static_cast<int>(job_count(options))}, parameters);
    } catch (const std::exception& error) {
      result.findings.checks = {unfinished_check(error.what())};
      if (index > 0) write_output(options.out, outcome);
      throw;
    }
    result.parameters = values_of(parameters);
    result.wall_time_s =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
    show(to_text(result, true));
  }
  return conclude(outcome, options);
}

}  // namespace daqloop::testbench

#include "daqloop/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>

#include "daqloop/testbench/commands/commands.hpp"
#include "daqloop/testbench/worker.hpp"

namespace daqloop {
namespace {

namespace fs = std::filesystem;

enum Status { kPassed = 0, kCheckFailed = 1, kBadInput = 2, kMachineLacks = 3 };

struct Arguments {
  testbench::Options options;
  std::string chain;
  std::vector<std::string> paths;
  bool of_process = false;
};

// CLI11 reads "010" as 8 and "-1" as a huge unsigned number.
CLI::Validator whole_number(std::int64_t minimum, std::int64_t maximum) {
  const auto check = [=](std::string& text) -> std::string {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < minimum ||
        value > maximum) {
      return fmt::format("'{}' must be a whole number from {} to {}", text, minimum, maximum);
    }
    text = std::to_string(value);
    return {};
  };
  return {check, ""};
}

void add_machine_options(CLI::App& command, testbench::Options& options,
                         const std::string& out_help) {
  command
      .add_option_function<std::string>(
          "--out", [&](const std::string& folder) { options.out = folder; }, out_help)
      ->type_name("DIR");
  command
      .add_option("--backend", options.backend,
                  "Where the kernels run; auto takes a GPU if there is one")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}));
}

void add_common_options(CLI::App& command, testbench::Options& options) {
  add_machine_options(command, options, "The folder for results (default: daqloop-out)");
  command
      .add_option("--set", options.overrides, "Sets a parameter; `daqloop parameters` lists them")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--seed", options.seed, "Decides every random draw")
      ->type_name("N")
      ->transform(whole_number(0, 1'000'000'000'000'000));
  command
      .add_option("--jobs", options.jobs, "Cases or threads at a time (default: one for each core)")
      ->type_name("N")
      ->transform(whole_number(1, 1024));
}

void add_loop_options(CLI::App& command, testbench::Options& options) {
  add_common_options(command, options);
  command
      .add_option_function<std::string>(
          "--rtl", [&](const std::string& folder) { options.rtl = folder; },
          "Your modules, to replace ours of the same name: a folder, or a .f file list")
      ->type_name("PATH")
      ->check(CLI::ExistingPath.description(""));
  command
      .add_option("--explain", options.explain,
                  "Cuts down and traces a failed case for up to this many causes (default: 3)")
      ->type_name("N")
      ->transform(whole_number(0, 1000));
  command
      .add_option("--waveform", options.waveform,
                  "Writes these cycles of the network clock to waveform.fst")
      ->type_name("FIRST:LAST");
}

void declare(CLI::App& app, Arguments& arguments, const testbench::Chains& chains) {
  std::string chain_names;
  for (const testbench::Chain& chain : chains)
    chain_names += (chain_names.empty() ? "" : ", ") + chain.name;
  testbench::Options& options = arguments.options;
  app.set_version_flag("--version", fmt::format("daqloop {}", testbench::version()));
  app.require_subcommand(0, 1);
  app.footer(
      "Exit status: 0 passed, 1 a check failed, 2 bad usage or input, 3 the machine lacks "
      "something.");

  CLI::App& run = *app.add_subcommand("run", "One scenario through the whole loop");
  run.add_option("scenario", arguments.paths, "A .toml file")->required()->expected(1);
  add_loop_options(run, options);

  CLI::App& regress =
      *app.add_subcommand("regress", "Many scenarios and seeds; the shipped suite by default");
  regress.add_option("paths", arguments.paths, "Scenarios, or folders of them");
  add_loop_options(regress, options);
  regress.add_option("--seeds", options.seeds, "Runs each scenario with this many seeds in a row")
      ->type_name("N")
      ->transform(whole_number(1, 10'000));
  regress.add_flag("--no-skips", options.no_skips, "A missing folder of recordings is an error");
  regress
      .add_option("--shard", options.shard, "Runs only the Ith of N shares of the cases, from 1")
      ->type_name("I/N");
  regress
      .add_option_function<std::string>(
          "--baseline", [&](const std::string& path) { options.baseline = path; },
          "Shows what has changed since the result in this folder")
      ->type_name("DIR");

  CLI::App& process = *app.add_subcommand("process", "Recorded data through the host processing");
  process.add_option("chain", arguments.chain, chain_names)->required();
  process.add_option("files", arguments.paths, "Recordings")->required();
  add_common_options(process, options);

  CLI::App& doctor =
      *app.add_subcommand("doctor", "What this machine has, and how to fix what it lacks");
  add_machine_options(doctor, options, "Also writes the findings to this folder");
  doctor.preparse_callback([&](std::size_t) { options.out.clear(); });

  CLI::App& parameters =
      *app.add_subcommand("parameters", "A chain's parameters, as a Markdown table");
  parameters.add_option("chain", arguments.chain, chain_names)->required();
  parameters.add_flag("--process", arguments.of_process, "Those of `process`, not of scenarios");
}

Status dispatch(const std::string& command, const Arguments& arguments,
                const testbench::Chains& chains) {
  const testbench::Options& options = arguments.options;
  const std::vector<fs::path> paths(arguments.paths.begin(), arguments.paths.end());
  const auto verdict = [](bool passed) { return passed ? kPassed : kCheckFailed; };
  if (command == "run") return verdict(testbench::run(paths.at(0), options, chains));
  if (command == "regress") return verdict(testbench::regress(paths, options, chains));
  if (command == "doctor") return testbench::doctor(options, chains) ? kPassed : kMachineLacks;

  const testbench::Chain& chain = chain_named(chains, arguments.chain, command);
  if (command == "process") return verdict(testbench::process(chain, paths, options));
  testbench::list_parameters(chain, arguments.of_process);
  return kPassed;
}

Status parse_and_run(int argc, char** argv, const testbench::Chains& chains) {
  if (argc == 2 && argv[1] == testbench::kWorkerArgument) {
    testbench::serve_as_worker(chains);
    return kPassed;
  }
  CLI::App app("A hardware-in-the-loop testbench for detector data acquisition.", "daqloop");
  Arguments arguments;
  declare(app, arguments, chains);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kPassed : kBadInput;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  return dispatch(app.get_subcommands().front()->get_name(), arguments, chains);
}

Status complain(Status status, const char* kind, const char* cause) {
  std::fprintf(stderr, "daqloop: %s%s\n", kind, cause);
  return status;
}

}  // namespace

int main(int argc, char** argv, const testbench::Chains& chains) {
  std::signal(SIGPIPE, SIG_IGN);  // A closed terminal pipe must not cost the result files.
  try {
    return parse_and_run(argc, argv, chains);
  } catch (const InputError& error) {
    return complain(kBadInput, "", error.what());
  } catch (const fs::filesystem_error& error) {
    return complain(kBadInput, "", error.what());
  } catch (const MachineError& error) {
    return complain(kMachineLacks, "", error.what());
  } catch (const std::bad_alloc&) {
    return complain(kMachineLacks, "", "not enough memory");
  } catch (const std::exception& error) {
    return complain(kCheckFailed, "internal error: ", error.what());
  }
}

}  // namespace daqloop

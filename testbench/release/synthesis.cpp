#include "daqloop/testbench/release/synthesis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "daqloop/sim/board/cache.hpp"
#include "daqloop/sim/board/sources.hpp"
#include "daqloop/testbench/json_count.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

// Yosys leaves some things that it misreads undriven, with no error, so the first check comes
// before anything is optimized away. Each module is mapped once, however often it is used, which
// is what makes this quick. A small memory with many read ports is a table in logic.
constexpr const char* kFlow = R"(
hierarchy -check -top daqloop_shell
setattr -mod -unset top
setattr -mod -set top 1 daqloop_shell/board %M
delete daqloop_shell
proc
chformal -remove
check -assert
synth -noshare -noalumacc -run coarse:fine
memory_map t:$mem_v2 r:RD_PORTS>2 %i r:SIZE<=256 %i
techmap * t:$mul %d
abc -fast -lut 6
opt_clean
setattr -mod -unset keep_hierarchy
setattr -unset keep_hierarchy
flatten
opt_clean
check -assert
memory_unpack
tee -q -o counts.json stat -json
)";

/// All that Yosys reads. A script splits at spaces and semicolons and can run programs, so users'
/// text stays out of it: their names and values are in Verilog files, or behind links.
struct Job {
  std::vector<sim::SourceFile> files;
  std::vector<fs::path> include_folders;
  std::string script;
};

std::string shell_of(const sim::BoardRecipe& recipe, const std::vector<std::string>& flags) {
  std::vector<std::string> parameters;
  parameters.reserve(recipe.parameters.size() + flags.size());
  for (const auto& [name, value] : recipe.parameters)
    parameters.push_back(fmt::format(".{}({})", name, value));
  for (const std::string& flag : flags) {
    if (!flag.starts_with("-G")) continue;
    const std::size_t equals = flag.find('=');
    parameters.push_back(
        fmt::format(".{}({})", flag.substr(2, equals - 2), flag.substr(equals + 1)));
  }
  return fmt::format("module daqloop_shell;\n  \\{} #({}) board ();\nendmodule\n", recipe.top,
                     fmt::join(parameters, ", "));
}

Job plan_job(const sim::BoardRecipe& recipe, const sim::RtlSources& rtl) {
  Job job{.files = rtl.files};
  std::string defines = "`define DAQLOOP_SYNTHESIS\n";  // See keep_assertions().
  for (std::string flag : rtl.flags) {
    if (flag.starts_with("-I")) job.include_folders.emplace_back(flag.substr(2));
    if (flag.starts_with("-D"))
      defines += fmt::format("`define {}\n", flag.replace(flag.find('='), 1, " ").substr(2));
  }
  std::set<fs::path> known;
  for (const sim::SourceFile& file : rtl.files) {
    for (fs::path up = fs::path(file.name).parent_path(); !up.empty(); up = up.parent_path()) {
      if (known.insert(up).second) job.include_folders.push_back(up);
    }
  }
  for (std::size_t i = 0; i < job.include_folders.size(); ++i)
    job.script += fmt::format("verilog_defaults -add -Ifolder{}\n", i);

  const auto read = [&](std::string text, bool is_plain_verilog) {
    const std::string name = fmt::format("unit{}.v", job.files.size());
    job.script += fmt::format("read_verilog -defer {}{}\n", is_plain_verilog ? "" : "-sv ", name);
    job.files.push_back({.name = name, .text = std::move(text)});
  };
  read(defines, false);
  for (const sim::SourceFile& file : rtl.files) {
    if (!file.compiled) continue;
    const std::string as_plain = "+1364-2005ext+" + fs::path(file.name).extension().string();
    read(fmt::format("`include \"{}\"\n", file.name),
         std::count(rtl.flags.begin(), rtl.flags.end(), as_plain) > 0);
  }
  read(shell_of(recipe, rtl.flags), false);
  job.script += kFlow;
  return job;
}

// With files under the names that the user knows. A failed check has its cause in a warning.
std::string cause_in(const CommandResult& ended, const std::vector<sim::SourceFile>& files) {
  std::istringstream lines(ended.output);
  std::string problem;
  std::string cause = fmt::format("it ended with status {}", ended.status);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("ERROR") != std::string::npos) cause = line;
    for (const char* sign : {"has no driver", "conflicting drivers", "logic loop"}) {
      if (problem.empty() && line.find(sign) != std::string::npos) problem = line;
    }
  }
  if (!problem.empty() && cause.find("check -assert") != std::string::npos) cause = problem;
  for (const sim::SourceFile& file : files) {
    if (cause.starts_with(file.name + ':') && !file.origin.empty())
      return file.origin.string() + cause.substr(file.name.size());
  }
  return cause;
}

fs::path run_job(const Job& job, const fs::path& folder) {
  sim::write_copies(folder, job.files);
  for (std::size_t i = 0; i < job.include_folders.size(); ++i)
    create_directory_symlink(job.include_folders[i], folder / fmt::format("folder{}", i));
  write_file(folder / "flow.ys", job.script);
  const CommandResult ended = run_command({"yosys", "-q", "-s", "flow.ys"}, folder);
  if (ended.status != 0) throw InputError("Yosys: {:.500}", cause_in(ended, job.files));
  return folder / "counts.json";
}

// Empty for a cell that takes no room of its own.
std::string kind_of_cell(const std::string& type) {
  if (type == "$lut") return "luts";
  if (type == "$mul") return "multipliers";
  if (type.starts_with("$_DLATCH") || type.starts_with("$_SR_")) return "latches";
  if (type.starts_with("$_") && type.find("DFF") != std::string::npos) return "flip_flops";
  if (type.starts_with("$mem") || type == "$scopeinfo") return {};
  throw InputError("Yosys cannot see into {}, so the counts would lack it", type);
}

ResourceCounts counts_in(const std::string& statistics) try {
  const nlohmann::json design = nlohmann::json::parse(statistics).at("design");
  ResourceCounts counts{{"rams", count_in(design.at("num_memories"))},
                        {"ram_bits", count_in(design.at("num_memory_bits"))}};
  for (const char* kind : kResourceKinds) counts.try_emplace(kind);
  for (const auto& [type, count] : design.at("num_cells_by_type").items()) {
    if (const std::string kind = kind_of_cell(type); !kind.empty()) counts[kind] += count_in(count);
  }
  return counts;
} catch (const nlohmann::json::exception& error) {
  throw MachineError("this Yosys's statistics cannot be read: {}", error.what());
}

}  // namespace

std::string yosys_version() {
  if (!find_program("yosys"))
    throw MachineError("counting resources needs Yosys: install the package yosys");
  const CommandResult ended = run_command({"yosys", "-V"});
  if (ended.status != 0) throw MachineError("yosys does not work: {:.500}", ended.output);
  return ended.output.substr(0, ended.output.find('\n'));
}

ResourceCounts synthesize(const sim::BoardRecipe& recipe,
                          const std::vector<sim::RtlFile>& simulated, const std::string& yosys) {
  const sim::RtlSources rtl = sim::read_rtl(recipe);
  const auto is_same = [](const sim::RtlFile& a, const sim::RtlFile& b) {
    return a.sha256 == b.sha256;
  };
  if (!std::equal(simulated.begin(), simulated.end(), rtl.origins.begin(), rtl.origins.end(),
                  is_same)) {
    throw InputError("its files have changed since they were simulated");
  }
  const Job job = plan_job(recipe, rtl);
  std::vector<std::string> key = {yosys, job.script};
  key.insert(key.end(), job.include_folders.begin(), job.include_folders.end());
  for (const sim::SourceFile& file : job.files) key.insert(key.end(), {file.name, file.text});
  return counts_in(
      read_file(sim::cached_file(fmt::format("resources-{:.32}.json", sim::hash_of(key)),
                                 [&](const fs::path& folder) { return run_job(job, folder); })));
}

}  // namespace daqloop::testbench

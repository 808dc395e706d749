#include <algorithm>

#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "daqloop/core/text.hpp"
#include "daqloop/host/socket_transport.hpp"
#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/commands/common.hpp"
#include "daqloop/testbench/output/folder.hpp"

namespace daqloop::testbench {
namespace {

namespace fs = std::filesystem;

enum class Health { fine, advice, broken };

struct Diagnosis {
  std::string part;
  Health health;
  std::string text;
};

Diagnosis gpu(const Options& options) {
  const kernels::GpuStatus status = kernels::probe_gpu();
  if (status.usable) return {"GPU", Health::fine, status.description};
  if (options.backend == "cuda") return {"GPU", Health::broken, status.description};
  return {"GPU", Health::advice, status.description + ". The CPU back end will run."};
}

Diagnosis verilator() {
  const std::string found = sim::verilator_version();
  if (number_in<double>(found).value_or(0) >= 5) return {"Verilator", Health::fine, found};
  return {"Verilator", Health::advice,
          fmt::format("{}; --rtl and RTL parameters need version 5: apt install verilator",
                      found.empty() ? "missing" : found)};
}

// Only building shows that the compiler is new enough, and has its headers.
Diagnosis compiler() {
  const std::optional<std::string> program = sim::find_compiler();
  const TemporaryFolder scratch;
  const auto builds = [&](std::string_view header, const std::string& flag) {
    write_file(scratch.path() / "a.cpp", fmt::format("#include <{}>\n", header));
    return run_command({*program, "-std=c++20", "-shared", "a.cpp", flag}, scratch.path()).status ==
           0;
  };
  if (!program || !builds("span", "-pthread")) {
    return {"Compiler", Health::advice,
            "none for C++20; --rtl and RTL parameters need one: apt install g++"};
  }
  if (builds("zlib.h", "-lz")) return {"Compiler", Health::fine, *program};
  return {"Compiler", Health::advice,
          *program + ", without zlib, which waveforms need: apt install zlib1g-dev"};
}

Diagnosis tool(const std::string& part, const std::string& program, std::string_view user) {
  if (const auto found = find_program(program)) return {part, Health::fine, *found};
  return {part, Health::advice, fmt::format("missing; {} needs it: apt install {}", user, program)};
}

// Only running a case shows that board and simulator load.
Diagnosis loop(const Chain& chain, const Chains& chains) {
  const std::string part = "Loop: " + chain.name;
  try {
    const Result result = run_case({.name = chain.name, .chain = chain.name}, chains);
    for (const Check& check : result.findings.checks) {
      if (!check.passed()) return {part, Health::broken, check.name + ": " + check.explanation()};
    }
    return {part, Health::fine, "board, simulator and host pass a default case"};
  } catch (const MachineError& error) {
    return {part, Health::broken, error.what()};
  }
}

Diagnosis socket_buffer() {
  constexpr std::size_t kWanted = host::SocketTransport::kWantedBufferBytes;
  try {
    const std::size_t granted = host::UdpSocket().request_buffer(kWanted);
    if (granted >= kWanted)
      return {"Socket buffer", Health::fine, fmt::format("{} bytes", granted)};
    return {"Socket buffer", Health::advice,
            fmt::format("{} bytes: enough for simulation, but for a real board run "
                        "sysctl -w net.core.rmem_max={}",
                        granted, kWanted)};
  } catch (const MachineError& error) {
    return {"Socket buffer", Health::broken, error.what()};
  }
}

std::vector<Diagnosis> interfaces() {
  constexpr long kJumboMtuBytes = 9652;  // IP, UDP and our header around 3200 readings.
  std::vector<Diagnosis> found;
  std::error_code none_there;
  for (const fs::directory_entry& entry : fs::directory_iterator("/sys/class/net", none_there)) {
    long mtu_bytes = 0;
    std::string state;
    std::ifstream(entry.path() / "mtu") >> mtu_bytes;
    std::ifstream(entry.path() / "operstate") >> state;
    if (mtu_bytes == 0 || state == "down") continue;
    const std::string name = entry.path().filename().string();
    const bool suffices = mtu_bytes >= kJumboMtuBytes;
    found.push_back({"MTU of " + name, suffices ? Health::fine : Health::advice,
                     suffices ? std::to_string(mtu_bytes)
                              : fmt::format("{}: for a real board's full rate here, run "
                                            "ip link set {} mtu {}",
                                            mtu_bytes, name, kJumboMtuBytes)});
  }
  std::sort(found.begin(), found.end(),
            [](const Diagnosis& a, const Diagnosis& b) { return a.part < b.part; });
  return found;
}

}  // namespace

bool doctor(const Options& options, const Chains& chains) {
  if (!options.out.empty()) set_aside_verdict(options.out);
  std::vector<Diagnosis> all{
      {"daqloop", Health::fine, std::string(version())},
      {"CPU", Health::fine,
       fmt::format("{} cores, {}", job_count({}), kernels::cpu_instruction_set())},
      gpu(options),
      verilator(),
      compiler(),
      tool("GHDL", "ghdl", "VHDL in --rtl"),
      tool("Yosys", "yosys", "--resources"),
      socket_buffer()};
  for (Diagnosis& each : interfaces()) all.push_back(std::move(each));
  for (const Chain& chain : chains) all.push_back(loop(chain, chains));

  Outcome outcome{.command = "doctor", .results = {{.name = "machine"}}};
  Findings& findings = outcome.results[0].findings;
  for (const auto& [part, health, text] : all) {
    const char* mark = health == Health::fine ? "ok" : health == Health::advice ? "note" : "FAIL";
    show(fmt::format("{:<5} {:<16} {}\n", mark, part, text));
    if (health == Health::advice) {
      findings.notes.push_back(fmt::format("{}: {}", part, text));
    } else {
      findings.checks.push_back(
          {part, CheckKind::protocol, 1, health == Health::fine ? 0.0 : 1.0, 0, text});
    }
  }
  if (!options.out.empty()) {
    outcome.versions["daqloop"] = version();
    if (options.backend != "cpu" && kernels::probe_gpu().usable)
      outcome.backend = kernels::Backend::cuda;
    prepare_output(options.out);
    write_output(options.out, outcome);
  }
  return outcome.passed();
}

}  // namespace daqloop::testbench

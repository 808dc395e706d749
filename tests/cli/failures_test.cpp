// Failures that explain themselves. All tests share one faulty board, whose STREAM picks its fault.
#include <fmt/core.h>

#include "cli/program.hpp"

namespace daqloop::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

enum Stream {
  kSound = 1,
  kAssertion,
  kFinish,
  kCrash,
  kHang,
  kLastCount,
  kFastBuildOnly,
  kMiscount,
  kFinal
};
constexpr std::uint64_t kCyclePs = 6400;

class Failures : public Program {
 protected:
  void SetUp() override {
    seed_fault("tcspc/tcspc_framer.sv", "    if (set_frame_i) frame_o", R"(
    if (!rst_i && $time > 6400 * 12_000) begin
      if (stream_i == 2 && $urandom % 1000 == 0) seeded: assert (0);
      if (stream_i == 3) $finish;
      if (stream_i == 4) $c("__builtin_trap();");
      if (stream_i == 7) $c("\n#ifndef DAQLOOP_TRACED\n__builtin_trap();\n#endif\n");
    end
    if (stream_i == 8 && state_q == EndCounts) readings_sent_o <= 1;
    if (stream_i == 5) {state_q, out_valid_o} <= {Idle, 1'b0};
    if (stream_i == 6 && out_free && state_q == EndCounts && offset_q != readings_per_frame_i)
      out_low_o <= '1;
    if (set_frame_i) frame_o)");
    std::string source = read("mine/tcspc_framer.sv");
    write("mine/tcspc_framer.sv",
          source.insert(source.rfind("endmodule"),
                        "final if (stream_i == 9) $error(\"left over\");\n"));
  }

  void write_scenario(const std::string& name, Stream stream) const {
    write(name, fmt::format("{}board.stream = {}\nrun.stall_limit_cycles = 70_000\n", kSmall,
                            static_cast<int>(stream)));
  }

  /// What follows `start` in the note that begins with it.
  [[nodiscard]] static std::string note(const json& of_case, std::string_view start) {
    for (const std::string text : of_case["notes"]) {
      if (text.starts_with(start)) return text.substr(text.find(": ") + 2);
    }
    return {};
  }

  /// Runs a printed command through a shell, and returns its one case.
  [[nodiscard]] json replay(const std::string& command, const fs::path& out) const {
    const CommandResult ended = run_command({"sh", "-c", command + " --explain 0"}, folder_);
    EXPECT_EQ(ended.status, 1) << command << '\n' << ended.output;
    return json::parse(read(out / "replay/result.json"))["cases"][0];
  }

  /// The first and last time in an FST file's header, which only a closed file has.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> span_ps(const fs::path& file) const {
    const std::string bytes = read(file);
    const auto number = [&](std::size_t at) {
      std::uint64_t value = 0;
      for (const char byte : bytes.substr(at, 8))
        value = value << 8 | static_cast<std::uint8_t>(byte);
      return value;
    };
    EXPECT_EQ(number(1), 329U) << "the header's length";
    return {number(9), number(17)};
  }
};

TEST_F(Failures, AnAssertionFinishCrashOrHangFailsItsCaseAloneAndLeavesAWaveform) {
  write_scenario("a.toml", kAssertion);
  write_scenario("b.toml", kFinish);
  write_scenario("c.toml", kCrash);
  write_scenario("d.toml", kHang);
  write_scenario("e.toml", kAssertion);
  const std::string printed =
      daqloop(1, {"regress", ".", "--rtl", "mine", "--jobs", "1", "--explain", "9"});
  EXPECT_THAT(printed, AllOf(HasSubstr("FAILED: 1 passed, 5 failed"), HasSubstr("PASS  small"),
                             HasSubstr("seeded"), HasSubstr("$finish"), HasSubstr("signal"),
                             HasSubstr("waiting for the next datagram, with frame 0, sequence 0"),
                             Not(HasSubstr("did not fail alike"))));
  const json cases = result()["cases"];
  for (std::size_t index = 0; index < 4; ++index) {
    const std::string folder = "daqloop-out/cases/" + cases[index]["name"].get<std::string>();
    SCOPED_TRACE(folder);
    const std::string waveform = folder + "/failure.fst";
    EXPECT_EQ(note(cases[index], "Waveform"), waveform);
    EXPECT_THAT(printed, HasSubstr(waveform));
    EXPECT_THAT(read("daqloop-out/report.html"), HasSubstr(waveform));
    EXPECT_GT(read(folder + "/failure.pcap").size(), 24U) << "more than a header";
    const json cut = replay(note(cases[index], "Cut down"), folder);
    const std::uint64_t fault_ps = cut["metrics"]["failure_cycle"].get<std::uint64_t>() * kCyclePs;
    const auto [first_ps, last_ps] = span_ps(waveform);
    EXPECT_LT(first_ps, fault_ps);
    EXPECT_GE(last_ps, fault_ps);
    EXPECT_LE(last_ps - first_ps, 10'000 * kCyclePs);
  }
  EXPECT_FALSE(exists(folder_ / "daqloop-out/cases/e/failure.fst")) << "a has the same cause";

  daqloop(1, {"regress", "a.toml", "b.toml", "--rtl", "mine", "--explain", "1"});
  EXPECT_TRUE(exists(folder_ / "daqloop-out/cases/a/failure.fst"));
  for (const char* stale : {"b/failure.fst", "b/failure.pcap", "c/failure.fst"})
    EXPECT_FALSE(exists(folder_ / "daqloop-out/cases" / stale)) << stale;
}

TEST_F(Failures, AFaultAtTheStopComesSoonerWithoutTheLinkFaultsThatItDoesNotNeed) {
  write_scenario("late.toml", kLastCount);
  daqloop(1, {"run", "late.toml", "--rtl", "mine", "--set", "run.frames=8.5", "--set",
              "link.duplication_percent=20", "--set", "link.reordering_us=5", "--explain", "1"});
  const json whole = result()["cases"][0];
  const json cut = replay(note(whole, "Cut down"), "daqloop-out");
  EXPECT_LT(10 * cut["metrics"]["failure_cycle"].get<double>(), whole["metrics"]["failure_cycle"]);
  EXPECT_EQ(cut["parameters"]["link.duplication_percent"], 0);
}

TEST_F(Failures, AWrongCounterIsCutDownTooAndShownWhereItIsRead) {
  write_scenario("count.toml", kMiscount);
  daqloop(1, {"run", "count.toml", "--rtl", "mine", "--set", "board.random_accesses=2", "--explain",
              "1"});
  const json whole = result()["cases"][0];
  EXPECT_EQ(note(whole, "First wrong stage"), "the firmware's registers (board_counters).");
  const json cut = replay(note(whole, "Cut down"), "daqloop-out");
  EXPECT_LT(cut["parameters"]["run.frames"], 0.1);
  EXPECT_EQ(cut["parameters"]["board.random_accesses"], 0);
  EXPECT_TRUE(exists(folder_ / "daqloop-out/failure.fst"));

  // So short a run fails the host's checks on sound RTL, so the test for the repair is longer.
  EXPECT_THAT(whole["notes"].dump(), HasSubstr("only board_counters tells of this fault"));
  std::string quick = note(whole, "Quick test");
  EXPECT_LT(replay(quick, "daqloop-out")["parameters"]["run.frames"], 3);
  const std::string_view faulty = " --rtl mine";
  quick.erase(quick.find(faulty), faulty.size());
  EXPECT_EQ(run_command({"sh", "-c", quick}, folder_).status, 0) << quick;
}

TEST_F(Failures, AnErrorInAFinalBlockFailsTheCase) {
  write_scenario("last.toml", kFinal);
  daqloop(1, {"run", "last.toml", "--rtl", "mine"});
  EXPECT_THAT(failed_checks()["board_assertions"], HasSubstr("left over"));
}

TEST_F(Failures, APassSaysWhichOfYourFilesItDoesNotCover) {
  write("mine/cdc_fiffo.sv", "module cdc_fiffo; endmodule");
  EXPECT_THAT(daqloop(0, {"run", "small.toml", "--rtl", "mine"}),
              AllOf(HasSubstr("ran in no case"), HasSubstr("cdc_fiffo.sv")));
  EXPECT_EQ(result()["unused_rtl_files"], json::array({folder_ / "mine/cdc_fiffo.sv"}));
  EXPECT_EQ(result()["undelayed_synchronizers"], json::array());

  write("sync.v", R"(module cdc_sync #(parameter Width = 1) (
      input clk_i, rst_i, input [Width-1:0] in_i, output reg [Width-1:0] out_o);
    reg [Width-1:0] first;
    always @(posedge clk_i) {out_o, first} <= rst_i ? 0 : {first, in_i};
  endmodule)");
  EXPECT_THAT(daqloop(0, {"run", "small.toml", "--rtl", "sync.v"}), HasSubstr("no random delays"));
  EXPECT_EQ(result()["undelayed_synchronizers"], json::array({folder_ / "sync.v"}));
}

TEST_F(Failures, SaysSoIfTheTracedBuildDoesNotFailAlike) {
  write_scenario("shy.toml", kFastBuildOnly);
  EXPECT_THAT(daqloop(1, {"run", "shy.toml", "--rtl", "mine", "--explain", "1"}),
              HasSubstr("did not fail alike"));
  EXPECT_THAT(failed_checks()["board_assertions"], HasSubstr("signal"));
}

TEST_F(Failures, TheReplayCommandTakesAnyTextThroughAShell) {
  const std::string name = "-it's $(touch x) `touch x`; \"*\" \\\n";
  write_scenario("all/" + name + ".toml", kAssertion);
  write("all/other.toml", "chain = 'digitizer'\nboard.kind = 'model'");
  fs::rename(folder_ / "mine", folder_ / "my $rtl's");
  daqloop(1, {"regress", "all", "--rtl", "my $rtl's", "--seed", "7", "--set", "run.samples=20000",
              "--set", "source.lifetime_ns = [[1.5, 2]]", "--set", "fit.estimator=\"mle\""});
  const json failed = result()["cases"][0];
  const std::string command = note(failed, "Replay");
  const json again = replay(command, fs::path("daqloop-out/cases") / name);
  for (const char* key : {"seed", "parameters", "rtl_hash", "metrics"})
    EXPECT_EQ(again[key], failed[key]) << key;
  EXPECT_FALSE(exists(folder_ / "x"));
  const CommandResult junit =
      run_command({"xmllint", "--xpath", "string(//failure)", "daqloop-out/junit.xml"}, folder_);
  EXPECT_THAT(junit.output, HasSubstr(command));
}

TEST_F(Failures, AReplayOnTheModelLeavesOutWhatOnlyTheRtlTakes) {
  write("model.toml", std::string(kSmall) +
                          "board.kind = 'model'\nsource.photons_per_cycle = 0.3\n"
                          "fit.first_bin = 1\nfit.last_bin = 12");
  daqloop(1,
          {"regress", "model.toml", "small.toml", "--rtl", "mine", "--set", "link.latency_us=3"});
  EXPECT_EQ(replay(note(result()["cases"][0], "Replay"), "daqloop-out/cases/model")["passed"],
            false);
}

TEST_F(Failures, WithNoVerilatorTheVerdictStands) {
  const std::string printed = daqloop(1,
                                      {"run", "small.toml", "--set", "link.loss_percent=100",
                                       "--set", "run.stall_limit_cycles=100000", "--explain", "1"},
                                      {"PATH=/nowhere"});
  EXPECT_THAT(printed, HasSubstr("FAILED"));
  EXPECT_THAT(note(result()["cases"][0], "No waveform"), HasSubstr("needs Verilator"));
  EXPECT_THAT(failed_checks()["completed"], HasSubstr("no progress"));
}

TEST_F(Failures, TheVerdictIsStoredBeforeTheRerunWhichCanBeInterrupted) {
  write("bin/verilator", "#!/bin/sh\n[ $1 = --version ] || { touch asked; sleep 3; }\n");
  fs::permissions(folder_ / "bin/verilator", fs::perms::owner_all);
  const CommandResult ended = run_command({"bash", "-c", R"(
    PATH=$PWD/bin:$PATH "$0" run small.toml --set link.loss_percent=100 --set run.stall_limit_cycles=100000 &
    until [ -e asked ] || ! kill -0 $!; do sleep 0.05; done
    cp daqloop-out/result.json early.json; kill $!; wait $!)",
                                           program()},
                                          folder_);
  EXPECT_EQ(ended.status, 1) << ended.output;
  EXPECT_EQ(json::parse(read("early.json"))["checks"], result()["checks"]);
  EXPECT_THAT(note(result()["cases"][0], "No waveform"), HasSubstr("interrupted"));
}

TEST_F(Failures, AnyRunGivesTheWaveformOfChosenCycles) {
  daqloop(0, {"run", "small.toml", "--rtl", "mine", "--waveform", "3000:3500"});
  EXPECT_EQ(span_ps("daqloop-out/waveform.fst"), std::pair(3000 * kCyclePs, 3500 * kCyclePs));
  EXPECT_THAT(daqloop(0, {"run", "small.toml", "--rtl", "mine", "--waveform", "90000000:90000009"}),
              HasSubstr("No waveform"));
  EXPECT_FALSE(exists(folder_ / "daqloop-out/waveform.fst"));
  for (const char* span : {"", "5", "9:5", "1:2:3", "a:b", "1:99999999999999999999"})
    EXPECT_THAT(daqloop(2, {"run", "small.toml", "--waveform", span}), HasSubstr("--waveform"));
  daqloop(2, {"run", "small.toml", "--waveform", "1:2", "--set", "board.kind=model"});
}

}  // namespace
}  // namespace daqloop::test

#include <set>
#include <sstream>

#include "cli/program.hpp"
#include "daqloop/core/text.hpp"
#include "support/recordings.hpp"

namespace daqloop::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Run : public Program {};
class Regress : public Program {};
class BadInput : public Program {};
class Commands : public Program {};

// All but what the clock decides.
json without_timings(json document) {
  document["metrics"].erase("board_cycles_per_cpu_s");
  for (json& each : document["cases"]) {
    each.erase("wall_time_s");
    each["metrics"].erase("board_cycles_per_cpu_s");
  }
  return document;
}

TEST_F(Run, WritesTheResultThatScriptsRelyOn) {
  EXPECT_THAT(daqloop(0, {"run", "small.toml", "--seed", "7", "--backend", "cpu", "--set",
                          "fit.estimator=mle"}),
              HasSubstr("Back end: cpu"));
  const json found = result();
  EXPECT_EQ(found["format_version"], 1);
  EXPECT_EQ(found["passed"], true);
  EXPECT_EQ(found["backend"], "cpu");
  EXPECT_EQ(found["seed"], 7);
  EXPECT_EQ(found["rtl_hash"].get<std::string>().size(), 64U);
  EXPECT_EQ(found["parameters"]["fit.first_bin"], 934);  // 0.5 ns and five sigma of 42.5 ps.
  EXPECT_EQ(found["metrics"]["readings_delivered"], 120'000);
  EXPECT_EQ(found["metrics"]["longest_frame_bytes"], 9670);
  std::set<std::string> kinds;
  for (const json& check : found["checks"]) {
    EXPECT_TRUE(check["name"].is_string() && check["compared"] > 0 && check["value"].is_number() &&
                check["limit"].is_number())
        << check;
    kinds.insert(check["kind"]);
  }
  EXPECT_EQ(kinds,
            (std::set<std::string>{"protocol", "exact", "numeric", "physics", "accounting"}));
  EXPECT_THAT(read("daqloop-out/report.html"), AllOf(HasSubstr("<svg"), Not(HasSubstr("<script"))));
  EXPECT_THAT(run_command({"h5ls", "daqloop-out/data.h5"}, folder_).output,
              testing::ContainsRegex("lifetime_ns +Dataset \\{32, 32\\}"));
}

TEST_F(Run, EachTransportGivesTheSameResultUnderFaults) {
  write("faulty.toml", std::string(kSmall) + R"(board.readings_per_datagram = 200
link = {loss_percent = 5, corruption_percent = 5, duplication_percent = 5, reordering_percent = 5, malformed_percent = 5}
check.allowed_loss_percent = 20
check.allowed_incomplete_frames_percent = 100)");
  std::vector<json> results;
  for (const std::string transport : {"memory", "socket", "pcap"}) {
    daqloop(0, {"run", "faulty.toml", "--set", "host.transport=" + transport});
    const json found = without_timings(result());
    results.push_back({found["checks"], found["metrics"]});
    EXPECT_GT(found["metrics"]["readings_lost"], 0);
  }
  EXPECT_EQ(results[0], results[1]);
  EXPECT_EQ(results[0], results[2]);
}

TEST_F(Run, TheModelGivesTheSameLifetimesAsTheRtl) {
  daqloop(0, {"run", "small.toml"});
  const json through_rtl = result()["metrics"]["rate_rms_error_percent"];
  daqloop(0, {"run", "small.toml", "--set", "board.kind=model"});
  EXPECT_EQ(result()["metrics"]["rate_rms_error_percent"], through_rtl);
  EXPECT_TRUE(result()["rtl_hash"].is_null());
}

TEST_F(Run, DataThatComeAfterTheTimeoutAreCountedAsDroppedByTheHost) {
  daqloop(0, {"run", "small.toml", "--set", "board.readings_per_datagram=200", "--set",
              "link.reordering_percent=30", "--set", "link.reordering_us=100", "--set",
              "host.timeout_us=1", "--set", "check.allowed_loss_percent=30", "--set",
              "check.allowed_incomplete_frames_percent=100"});
  EXPECT_GT(result()["metrics"]["readings_dropped_by_host"], 0);
}

TEST_F(Run, TsharkFindsEveryChecksumOfTheCaptureCorrect) {
  if (!find_program("tshark")) GTEST_SKIP() << "tshark is not installed";
  daqloop(0, {"run", "small.toml", "--set", "run.capture=true", "--set", "link.stall_percent=20"});
  const CommandResult listing = run_command({"tshark", "-n",
                                             "-r",     "daqloop-out/wire.pcap",
                                             "-o",     "eth.check_fcs:TRUE",
                                             "-o",     "ip.check_checksum:TRUE",
                                             "-o",     "udp.check_checksum:TRUE",
                                             "-T",     "fields",
                                             "-E",     "separator=,",
                                             "-e",     "eth.type",
                                             "-e",     "eth.fcs.status",
                                             "-e",     "ip.checksum.status",
                                             "-e",     "udp.checksum.status",
                                             "-e",     "arp.opcode"},
                                            folder_);
  std::map<std::string, int> lines;
  std::istringstream text(listing.output);
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("0x")) ++lines[line];
  }
  // Each frame is 13 data datagrams, an end and its acknowledgement. 1 means correct.
  EXPECT_THAT(lines,
              testing::ElementsAre(testing::Pair("0x0800,1,1,1,", 45), testing::Key("0x0806,1,,,1"),
                                   testing::Key("0x0806,1,,,2")));
}

TEST_F(Run, FailsOnLossOnASlowLinkOnPileUpAndOnSilence) {
  const auto fails = [&](const Command& settings) {
    Command arguments{"run", "small.toml"};
    for (const std::string& setting : settings)
      arguments.insert(arguments.end(), {"--set", setting});
    daqloop(1, arguments);
    EXPECT_EQ(result()["passed"], false);
    return failed_checks();
  };
  EXPECT_TRUE(fails({"link.loss_percent=40"}).contains("loss"));
  // At the first rate the FIFO fills slowly, and at the second it is full from early on.
  for (const std::string rate : {"9.4", "8"}) {
    const auto slow =
        fails({"source.fill_router=true", "link.rate_gbps=" + rate, "board.resend_us=3000",
               "check.minimum_payload_gbps=9.6", "check.fifo_growth_entries=0"});
    EXPECT_TRUE(slow.contains("payload_rate") && slow.contains("fifo_flat")) << rate;
    EXPECT_EQ(slow.contains("loss"), rate == "8");
  }
  EXPECT_TRUE(fails({"source.pile_up=true", "source.photons_per_cycle=40"}).contains("rate_bias"));
  EXPECT_THAT(fails({"link.loss_percent=100", "run.stall_limit_cycles=100000"})["completed"],
              HasSubstr("no progress"));
  EXPECT_TRUE(fails({"link.latency_us=900", "board.readings_per_frame=5000", "run.frames=20"})
                  .contains("ends_acknowledged"));
}

TEST_F(Run, AnEarlierPassIsSetAsideAndNeverStandsForARunThatFailedEarly) {
  daqloop(0, {"run", "small.toml", "--set", "run.capture=true"});
  const std::string earlier = read("daqloop-out/result.json");
  write("mine/tcspc_packer.sv", "module tcspc_packer (; endmodule");
  daqloop(2, {"run", "small.toml", "--rtl", "mine"});
  for (const char* name : {"result.json", "junit.xml", "report.html", "wire.pcap"}) {
    EXPECT_FALSE(exists(folder_ / "daqloop-out" / name)) << name;
  }
  EXPECT_EQ(read("daqloop-out/result.json.previous"), earlier);
}

TEST_F(Run, FramesThatTheLinkHoldsForLongAreNoStallAndNoRestart) {
  daqloop(0, {"run", "small.toml", "--set", "run.frames=12", "--set", "link.duplication_percent=50",
              "--set", "link.reordering_us=3000", "--set", "run.stall_limit_cycles=100000"});
  EXPECT_EQ(result()["metrics"]["readings_delivered"], 480'000);
}

TEST_F(Run, TheScenariosRtlParametersOverrideTheUsersDefaults) {
  std::string top = read_file(install_root() / "share/daqloop/rtl/tcspc/tcspc_board.sv");
  write("mine/tcspc_board.sv", top.replace(top.find("= 512"), 5, "= 8192"));
  daqloop(1, {"run", "small.toml", "--rtl", "mine", "--set", "link.rate_gbps=4"});
  EXPECT_LE(result()["metrics"]["fifo_high_water_entries"], 512);
  EXPECT_TRUE(failed_checks().contains("loss"));
}

// With whole frames nothing is left to flush, so the stop and the abandon are written back to back.
TEST_F(Run, FailsIfASizeRegisterHasAnotherRangeOrResetValue) {
  for (const auto& [sound, faulty, address] :
       {std::tuple("MinPerDatagram(1)", "MinPerDatagram(0)", "0x10c"),
        {"1_024_000", "7", "0x110"}}) {
    seed_fault("tcspc/tcspc_registers.sv", sound, faulty);
    daqloop(1, {"run", "small.toml", "--rtl", "mine"});
    EXPECT_THAT(lower_case(failed_checks()["registers"]), HasSubstr(address));
  }
}

TEST_F(Regress, TwoWritesToOneRegisterAreEachReadBack) {
  daqloop(0,
          {"regress", "small.toml", "--seeds", "6", "--set", "board.abandon_at_stop=true", "--set",
           "source.photons_per_cycle=0.3", "--set", "check.allowed_abandoned_ends_percent=100"});
}

TEST_F(Regress, GivesTheSameResultWithAnyJobs) {
  write("more/small.toml", kSmall);
  daqloop(0, {"regress", "small.toml", "more", "--seeds", "2", "--jobs", "1"});
  const json alone = without_timings(result());
  daqloop(0, {"regress", "small.toml", "more", "--seeds", "2", "--jobs", "3"});
  EXPECT_EQ(without_timings(result()), alone);
  ASSERT_EQ(alone["cases"].size(), 4U);
  EXPECT_EQ(alone["cases"][3]["name"], "small-seed2-2");
  EXPECT_NE(alone["cases"][0]["metrics"], alone["cases"][1]["metrics"]);
}

TEST_F(Regress, OneFailedCaseFailsTheRunAndShowsInJunit) {
  write("<b>&.toml", std::string(kSmall) + "link.loss_percent = 40");
  EXPECT_THAT(daqloop(1, {"regress", "."}), HasSubstr("FAILED: 1 passed, 1 failed, 0 skipped"));
  EXPECT_THAT(read("daqloop-out/junit.xml"),
              AllOf(HasSubstr("<failure"), HasSubstr("&lt;b&gt;&amp;")));
  EXPECT_THAT(read("daqloop-out/report.html"), Not(HasSubstr("<b>&")));
}

TEST_F(Regress, AMissingFolderOfRecordingsSkipsVisiblyButNeverPassesAlone) {
  write("real.toml", "chain = 'tcspc'\nsource.recording = '${DAQLOOP_DATA}/x.ptu'");
  const Command without{"DAQLOOP_DATA=nowhere"};
  EXPECT_THAT(daqloop(0, {"regress", "."}, without),
              AllOf(HasSubstr("SKIP  real"), HasSubstr("1 skipped")));
  EXPECT_THAT(read("daqloop-out/junit.xml"), HasSubstr("<skipped"));
  write("only/real.toml", read("real.toml"));
  daqloop(1, {"regress", "only"}, without);
  std::filesystem::remove_all(folder_ / "only");
  daqloop(2, {"regress", "small.toml", "real.toml"}, without);
  daqloop(2, {"regress", ".", "--no-skips"}, without);
  daqloop(2, {"run", "real.toml"}, without);
  EXPECT_THAT(daqloop(2, {"regress", "."}, {"DAQLOOP_DATA=."}),
              HasSubstr("real.toml:2:8: source.recording"));
}

TEST_F(Regress, AnInterruptedRunKeepsWhatItFinishedAndFails) {
  write("a.toml", kSmall);
  write("b.toml", "chain = 'tcspc'\nrun.frames = 1e6");
  const CommandResult ended = run_command(
      {"bash", "-c",
       R"("$0" regress a.toml b.toml --jobs 1 >log & while ! grep -qE 'PASS|FAIL' log; do sleep 0.1; done; kill $!; wait $!)",
       program()},
      folder_);
  EXPECT_EQ(ended.status, 1) << ended.output;
  EXPECT_EQ(result()["cases"][0]["passed"], true);
  EXPECT_EQ(result()["passed"], false);
  EXPECT_TRUE(failed_checks().contains("completed"));
}

TEST_F(Regress, AWorkerThatDiesFailsItsCaseAlone) {
  write("a.toml", "chain = 'tcspc'\nrun.frames = 1e6");
  const CommandResult ended = run_command(
      {"bash", "-c",
       R"("$0" regress a.toml small.toml --jobs 1 & until pkill -KILL -P $! -f -- --worker; do sleep 0.1; done; wait $!)",
       program()},
      folder_);
  EXPECT_EQ(ended.status, 1) << ended.output;
  EXPECT_THAT(failed_checks()["completed"], HasSubstr("the worker ended with signal 9"));
  EXPECT_EQ(result()["cases"][1]["passed"], true);
}

TEST_F(BadInput, NamesTheFileThePlaceAndTheCause) {
  const std::string start = "chain = 'tcspc'\n";
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {start + "[source]\nlifetme_ns = 2",
            "bad.toml:3:1: unknown key 'source.lifetme_ns'. Did you mean 'source.lifetime_ns'?"},
           {start + "[link]\n  loss_percent = 101",
            "bad.toml:3:3: link.loss_percent = 101: must be a number from 0 to 100"},
           {start + "link.loss_percent = nan", "bad.toml:2:6: link.loss_percent = nan"},
           {start + "board.stream = 1.5",
            "bad.toml:2:7: board.stream = 1.5: must be a whole number"},
           {start + "fit.estimator = 'best'", "one of mle, integral"},
           {start + "source.lifetime_ns = [[1, 2], [3]]",
            "bad.toml:2:8: source.lifetime_ns: an array must be rows"},
           {start + "source.brightness = 0", "no pixel has any light"},
           {start + "source.second_percent = 10", "fit.exponentials = 1: some pixels have 2"},
           {start + "source.pulse_ns = 13", "bad.toml:2:8: source.pulse_ns = 13"},
           {start + "fit.first_bin = 900\nfit.last_bin = 800", "bad.toml:2:5"},
           {start + "board.readings_per_datagram = 3201", "has room for 3200"},
           {start + "board.kind = 'model'\nlink.loss_percent = 1",
            "bad.toml:3:6: link.loss_percent = 1: needs"},
           {start + "source.recording = 'small.toml'", "small.toml"},
           {start + "board.kind = 'model'\nboard.fifo_depth = 2", "board.fifo_depth = 2: needs"},
           {start + "link.pause_us = 9", "needs link.pause_percent"},
           {start + "check.require_faults = true", "no link fault is switched on"},
           {start + "source.second_lifetime_ns = 3", "needs source.second_percent"},
           {start + "board.ip = '1.2.3'", "must be an IPv4 address"},
           {start + "format_version = 2", "reads version 1"},
           {start + "[source", "bad.toml:2:"},
           {"chain = 'sonar'", "bad.toml:1:1: unknown chain 'sonar'"},
           {"", "bad.toml:1:1: not a scenario"},
           {std::string("\x89PNG\0\0", 6), "bad.toml:"}}) {
    write("bad.toml", text);
    EXPECT_THAT(daqloop(2, {"run", "bad.toml"}), HasSubstr(message));
    EXPECT_FALSE(exists(folder_ / "daqloop-out/result.json"));
  }
}

TEST_F(BadInput, OnTheCommandLine) {
  write("empty/note.txt", "");
  write("renamed/tcspc_framer.sv",
        "module tcspc_framer_v2; endmodule\nmodule tcspc_packer; endmodule");
  write("cut.ptu", std::string("PQTTTR\0\0001.0.00\0\0File", 20));
  for (const auto& [arguments, message] : std::map<Command, std::string>{
           {{}, "Usage"},
           {{"walk"}, "walk"},
           {{"run", "absent.toml"}, "absent.toml: cannot open"},
           {{"run", "small.toml", "--set", "run.frames"}, "must be key=value"},
           {{"run", "small.toml", "--set", "run.frames=many"}, "--set: run.frames = \"many\""},
           {{"run", "small.toml", "--seed", "-1"}, "--seed"},
           {{"run", "small.toml", "--jobs", "0"}, "--jobs"},
           {{"regress", "small.toml", "--baseline", ""}, "--baseline"},
           {{"regress", "small.toml", "--shard", ""}, "--shard"},
           {{"run", "small.toml", "--backend", "tpu"}, "--backend"},
           {{"run", "small.toml", "--out", "small.toml"}, "--out small.toml"},
           {{"run", "small.toml", "--rtl", "empty"}, "empty"},
           {{"run", "small.toml", "--rtl", "empty", "--set", "board.kind=model"},
            "no scenario runs the RTL"},
           {{"run", "small.toml", "--set", "board.kind=model", "--set", "link.loss_percent=1"},
            "needs board.kind"},
           {{"run", "small.toml", "--rtl", "renamed"}, "does not define tcspc_framer"},
           {{"regress", "empty"}, "holds no .toml"},
           {{"process", "sonar", "cut.ptu"}, "unknown chain"},
           {{"process", "tcspc", "cut.ptu"}, "cut.ptu: byte"},
           {{"process", "tcspc", "cut.ptu", "--set", "fit.firstbin=1"},
            "Did you mean 'fit.first_bin'?"}}) {
    EXPECT_THAT(daqloop(2, arguments), HasSubstr(message));
  }
}

TEST_F(Commands, CudaWithoutAGpuIsAnErrorAndAutoSaysWhatRan) {
  const Command hidden{"CUDA_VISIBLE_DEVICES="};
  daqloop(3, {"run", "small.toml", "--backend", "cuda"}, hidden);
  daqloop(3, {"doctor", "--backend", "cuda"}, hidden);
  EXPECT_THAT(daqloop(0, {"run", "small.toml"}, hidden), HasSubstr("Back end: cpu"));
}

TEST_F(Commands, DoctorNamesWhatIsMissingAndTheShippedBoardNeedsNoTool) {
  EXPECT_THAT(daqloop(0, {"doctor"}, {"PATH=/nowhere", "DAQLOOP_CACHE=cache"}),
              AllOf(HasSubstr("apt install verilator"), HasSubstr("apt install g++"),
                    HasSubstr("apt install ghdl"), HasSubstr("Socket buffer"), HasSubstr("MTU"),
                    HasSubstr("pass a default case")));
  EXPECT_THAT(daqloop(3, {"run", "small.toml", "--set", "board.fifo_depth=64"},
                      {"PATH=/nowhere", "DAQLOOP_CACHE=cache"}),
              HasSubstr("erilator"));
}

TEST_F(Commands, ProcessGivesTheLifetimeOfARealDecay) {
  SKIP_WITHOUT_RECORDINGS();
  daqloop(0, {"process", "tcspc", recordings() / "tcspc/spc830_three_curves.sdt", "--set",
              "input.curve=1", "--set", "fit.first_bin=130", "--set", "fit.last_bin=979"});
  EXPECT_NEAR(result()["metrics"]["lifetime_ns"].get<double>(), 3.6162, 0.0068 / 5);
  EXPECT_EQ(result()["metrics"]["photons"], 1'485'465);
}

TEST_F(Commands, WarnsThatAResponsesTailIsNoLifetime) {
  SKIP_WITHOUT_RECORDINGS();
  EXPECT_THAT(daqloop(0, {"process", "tcspc", recordings() / "tcspc/atto550_dna_horiba_irf.txt"}),
              testing::ContainsRegex("Warning: only [^\n]*its tail is no lifetime"));
}

TEST_F(Commands, TheManualListsTheParametersThatTheProgramHas) {
  for (const std::string chain : {"tcspc", "digitizer", "jungfrau", "optical"}) {
    EXPECT_THAT(read_file("docs/" + chain + "/scenarios.md"),
                HasSubstr(daqloop(0, {"parameters", chain})))
        << "replace its table with the output of `daqloop parameters " << chain << "`";
  }
}

}  // namespace
}  // namespace daqloop::test

// Random stimulus through the whole loop: ranges, resets, register accesses and the clock's offset.
#include "cli/program.hpp"

namespace daqloop::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

using Ranges = Program;

TEST_F(Ranges, EachSeedDrawsItsOwnValuesAndASingleRunDrawsTheSame) {
  write("drawn.toml", std::string(kSmall) + R"(board.kind = "model"
board.stream = { min = 100, max = 60_000 }
[board.first_frame]
one_of = [7, 9]
)");
  const std::string override = "source.dark_hz={min=1, max=100, scale='log'}";
  daqloop(0, {"regress", "drawn.toml", "--seeds", "4", "--seed", "20", "--set", override});
  const json cases = result()["cases"];
  EXPECT_NE(cases[0]["parameters"]["board.stream"], cases[1]["parameters"]["board.stream"]);
  EXPECT_NE(cases[0]["parameters"]["source.dark_hz"], cases[1]["parameters"]["source.dark_hz"]);
  daqloop(0, {"run", "drawn.toml", "--seed", "23", "--set", override});
  EXPECT_EQ(result()["parameters"], cases[3]["parameters"]);

  daqloop(0, {"run", "drawn.toml", "--seed", "23", "--set", "board.first_frame=3"});
  EXPECT_EQ(result()["parameters"]["board.first_frame"], 3);
  EXPECT_EQ(result()["parameters"]["board.stream"], cases[3]["parameters"]["board.stream"]);
}

TEST_F(Ranges, ABadOneIsRefusedWithItsPlaceWhateverTheSeedDraws) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"board.stream = { min = 9, max = 3 }", "min must not be over max"},
           {"board.stream = { min = 0, max = 65536 }", "65535"},
           {"board.stream = { min = 0.5, max = 3 }", "whole number"},
           {"board.stream = { min = 0 }", "a range is"},
           {"board.stream = { min = 1, max = 3, step = 2 }", "a range is"},
           {"board.stream = { min = 1, max = 3, scale = 'db' }", "a range is"},
           {"board.stream = { min = 0, max = 3, scale = 'log' }", "a min over 0"},
           {"board.stream = { one_of = [] }", "at least one"},
           {"board.straem = { one_of = [1] }", "board.stream"},
           {"fit.estimator = { one_of = ['mle', 'guess'] }", "guess"},
           {"fit.estimator = { min = 'mle', max = 'phasor' }", "must be numbers"},
           {"run.seed = { min = 1, max = 2 }", "cannot be drawn"}}) {
    write("bad.toml", "chain = 'tcspc'\n" + line);
    EXPECT_THAT(daqloop(2, {"run", "bad.toml"}), AllOf(HasSubstr("bad.toml:2:"), HasSubstr(cause)));
  }
  write("bad.toml", "chain = 'tcspc'\nboard.fifo_depth = { min = 5, max = 7 }");
  EXPECT_THAT(daqloop(2, {"run", "bad.toml", "--seed", "4"}),
              AllOf(HasSubstr("power of two"), HasSubstr("drawn from seed 4")));
}

// One board has all the faults. Plain stimulus meets none of them.
class HiddenFaults : public Program {
 protected:
  void SetUp() override {
    seed_fault("net/udp_payload_buffer.sv",
               "'0;\n      passed_q <=", "'0;\n      if ($time == 0) passed_q <=");
    seed_fault("net/net_run_registers.sv", "      sent_q <= '0;", R"(
      if (!keeps_count_q) sent_q <= '0;
    end
  end
  logic keeps_count_q = 1'b0;
  int stream_writes_q = 0;
  always_ff @(posedge clk_i) begin
    if (!rst_i && run_o && stream_o == 16'd3) keeps_count_q <= 1'b1;
    if (!rst_i && reg_write_i && reg_address_i == Stream) stream_writes_q <= stream_writes_q + 1;
    if (rst_i) begin
      stream_writes_q <= 0;)");
    std::string source = read("mine/net_run_registers.sv");
    const std::string place = "    if (rst_i) begin\n      {reg_okay_o";
    source.insert(source.find(place), R"(
    if (reg_write_i && reg_address_i == Stream && stream_writes_q == 12) stream_o <= ~stream_o;
    if (reg_write_i && reg_address_i[11:8] == 4'd3 && stream_o == 16'd2) reg_okay_o <= 1'b1;
    if (reg_read_i && reg_address_i[11:8] == 4'd3 && stream_o == 16'd4) stream_o <= '0;
)");
    write("mine/net_run_registers.sv", source);
    // A stop at a frame number over 500 is its last.
    seed_fault("net/net_run_control.sv", "      if (run_i) request_o <= 1'b1;",
               "      if (run_i) request_o <= !dead_q;");
    source = read("mine/net_run_control.sv");
    write("mine/net_run_control.sv", source.insert(source.find("  assign stopping_o"), R"(
  logic dead_q;
  always_ff @(posedge clk_i)
    dead_q <= !rst_i && (dead_q || flushed_i && tcspc_board.framer.frame_o > 500);
)"));
  }

  std::string run(int status, const Command& settings) const {
    Command command = {"run", "small.toml", "--rtl", "mine"};
    for (const std::string& setting : settings) command.insert(command.end(), {"--set", setting});
    return daqloop(status, command);
  }
};

TEST_F(HiddenFaults, ShowOnlyUnderResetsAndRandomAccesses) {
  for (const char* stream : {"board.stream=2", "board.stream=3", "board.stream=4"})
    run(0, {stream});
  run(0, {"board.random_accesses=8"});

  EXPECT_THAT(run(1, {"board.resets=30"}), HasSubstr("in mid-traffic"));
  EXPECT_FALSE(failed_checks().contains("registers")) << "only the first datagram shows it";
  run(1, {"board.resets=1", "board.stream=3"});
  EXPECT_THAT(failed_checks()["registers"], ContainsRegex("0x140 reads .* straight after a reset"));

  run(1, {"board.random_accesses=16"});
  EXPECT_THAT(failed_checks()["registers"], ContainsRegex("0x108 reads .* after a random write"));
  run(1, {"board.random_accesses=8", "board.stream=2"});
  EXPECT_THAT(failed_checks()["registers"],
              HasSubstr("should have refused a write of register 0x3"));
  run(1, {"board.random_accesses=8", "board.stream=4"});
  EXPECT_THAT(failed_checks()["rtl_bytes"], HasSubstr("field stream"));
}

TEST_F(HiddenFaults, ABoardThatCannotStartAgainFailsOnlyInASecondRun) {
  const Command dying = {"board.first_frame=500", "run.stall_limit_cycles=70000"};
  run(0, {dying[0], dying[1], "board.resets=2"});
  EXPECT_THAT(run(1, {dying[0], dying[1], "board.earlier_runs=2"}),
              AllOf(HasSubstr("no reset since: 1"), HasSubstr("before its last run")));
  EXPECT_THAT(failed_checks()["completed"], HasSubstr("STATUS to show the run"));
  run(0, {"board.earlier_runs=2"});
}

using Timing = Program;

TEST_F(Timing, DropsAfterARunsLastFrameAreStatedInTheNextRun) {
  // The link is blocked, so the board takes a fixed number of readings. One frame gets just those.
  write("full.toml", std::string(kSmall) + R"(source.fill_router = true
link = { pause_percent = 100, pause_us = 300 }
check.physics = false
check.allowed_loss_percent = 100
check.allowed_flagged_percent = 100
)");
  daqloop(0, {"run", "full.toml", "--set", "run.frames=1"});
  const json taken = result()["metrics"]["readings_delivered"];
  daqloop(0, {"run", "full.toml", "--set", "board.earlier_runs=2", "--set",
              "board.readings_per_frame=" + taken.dump()});
  const json metrics = result()["metrics"];
  EXPECT_EQ(metrics["readings_delivered"], taken);
  EXPECT_EQ(metrics["readings_dropped_in_fpga"], 2 * taken.get<int>());
}

TEST_F(Timing, AfterItsResetsARunGivesTheResultsOfOneWithout) {
  daqloop(0, {"run", "small.toml"});
  const json plain = result()["metrics"];
  daqloop(0, {"run", "small.toml", "--set", "board.resets=3"});
  const json reset = result()["metrics"];
  EXPECT_EQ(reset["resets"], 3);
  for (const char* name : {"readings_delivered", "rate_bias_percent"})
    EXPECT_EQ(reset.at(name), plain.at(name));
  EXPECT_GT(reset["simulated_time_s"], plain["simulated_time_s"]);
}

TEST_F(Timing, AClockOffsetScalesTheRateOfTheSameData) {
  const auto rate_gbps = [&](const std::string& offset) {
    daqloop(0, {"run", "small.toml", "--set", "board.clock_offset_percent=" + offset});
    return result()["metrics"]["payload_gbps"].get<double>();
  };
  // The rate is taken over 39 datagrams, less the wait for the first: 1 in 39 either way.
  EXPECT_NEAR(rate_gbps("-75") / rate_gbps("0"), 0.25, 0.25 / 39);
}

TEST_F(Timing, ASlowerLinkAddsADatagramsTimeOnTheWireToTheLatency) {
  const auto latency_us = [&](const std::string& rate) {
    daqloop(0, {"run", "small.toml", "--set", "board.clock_offset_percent=-80", "--set",
                "link.rate_gbps=" + rate});
    return result()["metrics"]["latency_median_us"].get<double>();
  };
  const double frame_bits = 8 * (3 * 3200 + 24 + 46);
  const double at_full_rate_us = latency_us("10");
  EXPECT_GT(at_full_rate_us, frame_bits / 10e3);
  // To a few cycles of the network clock.
  EXPECT_NEAR(latency_us("2.5") - at_full_rate_us, frame_bits / 2.5e3 - frame_bits / 10e3, 0.05);
}

}  // namespace
}  // namespace daqloop::test

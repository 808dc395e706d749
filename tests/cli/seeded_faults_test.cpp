// Faults in the RTL, through the whole loop: each must fail the check that points at it.
#include "cli/program.hpp"

namespace daqloop::test {
namespace {

struct SeededFault {
  const char* name;
  const char* file;
  const char* sound;
  const char* faulty;
  const char* setting;
  const char* check;
  const char* detail;
};

class Seeded : public Program, public testing::WithParamInterface<SeededFault> {};

TEST_P(Seeded, FailsTheCheckThatPointsAtIt) {
  const SeededFault& fault = GetParam();
  const std::filesystem::path file = fault.file;
  seed_fault(file, fault.sound, fault.faulty);

  daqloop(1, {"run", "small.toml", "--rtl", "mine", "--set", fault.setting, "--set",
              "run.stall_limit_cycles=200000", "--set", "source.fill_router=true", "--set",
              "check.allowed_loss_percent=100"});
  EXPECT_THAT(failed_checks()[fault.check], testing::HasSubstr(fault.detail));
  EXPECT_EQ(result()["cases"][0]["replaced_modules"],
            nlohmann::json::array({file.stem().string()}));
}

INSTANTIATE_TEST_SUITE_P(
    Rtl, Seeded,
    testing::Values(
        SeededFault{"ReadingBytesSwapped", "tcspc/tcspc_packer.sv",
                    "lanes[24*k+:8], lanes[24*k+8+:8]", "lanes[24*k+8+:8], lanes[24*k+:8]",
                    "run.seed=1", "rtl_bytes", "(reading 0)"},
        SeededFault{"DropsCountedByCycle", "tcspc/tcspc_packer.sv", "dropped_total_o + 64'(count)",
                    "dropped_total_o + 64'(count != '0)", "link.rate_gbps=5", "balance",
                    "dropped in the FPGA"},
        SeededFault{"DataChangeWhileStalled", "tcspc/tcspc_framer.sv",
                    "    if (set_frame_i) frame_o",
                    "    if (!out_free) out_low_o <= ~out_low_o;\n    if (set_frame_i) frame_o",
                    "link.rate_gbps=5", "board_assertions", "held_while_stalled"},
        SeededFault{"EndNeverResent", "net/net_resender.sv", ">= 33'(resend_cycles_i)", "== '1",
                    "link.loss_percent=80", "completed", "resent until acknowledged"},
        SeededFault{"AnyTypeAcknowledges", "net/net_resender.sv", "net_frame_pkg::TypeAck",
                    "rx_head_i[103:96]", "link.impostors_per_end=1", "ends_acknowledged",
                    "a wrong type"},
        SeededFault{"HighWaterStuck", "stream/cdc_fifo.sv", "dst_level_o = 16'(level_q)",
                    "dst_level_o = 16'(level_q != '0)", "link.rate_gbps=5", "fifo_high_water",
                    "is 1"},
        SeededFault{"ResendTimeResetWrongly", "net/net_run_registers.sv", "32'd156_250",
                    "32'd156_251", "run.seed=1", "registers", "0x114"},
        SeededFault{"FirstFrameIgnored", "tcspc/tcspc_framer.sv",
                    "if (set_frame_i) frame_o <= set_value_i;", "", "board.first_frame=5",
                    "registers", "0x118"}),
    [](const auto& instance) { return instance.param.name; });

using SeededCrossing = Program;

// This FIFO is sound but for its crossing, so only a synchronizer's late bits can show the fault.
TEST_F(SeededCrossing, BinaryPointersFailWithoutTheFifosAssertions) {
  seed_fault("stream/cdc_fifo.sv", "`ifndef SYNTHESIS", "`ifdef NEVER");
  std::string source = read("mine/cdc_fifo.sv");
  using Edit = std::pair<std::string_view, std::string_view>;
  for (const auto& [gray, binary] :
       {Edit{"binary ^ binary >> 1", "binary"}, Edit{"from_gray ^ from_gray >> shift", "gray"},
        Edit{"3 << (Bits - 1)", "1 << Bits"}}) {
    ASSERT_THAT(source, testing::HasSubstr(gray)) << "the RTL has changed: seed this fault anew";
    source.replace(source.find(gray), gray.size(), binary);
  }
  write("mine/cdc_fifo.sv", source);

  daqloop(1, {"run", "small.toml", "--rtl", "mine"});
  EXPECT_THAT(failed_checks()["fifo_high_water"], testing::HasSubstr("a pointer was misread"));
}

}  // namespace
}  // namespace daqloop::test

#include "daqloop/testbench/tcspc/board.hpp"

namespace daqloop::testbench::tcspc {

using reference::tcspc::BoardSettings;

sim::BoardRecipe board_recipe() {
  return {.top = "tcspc_board", .folders = {"stream", "net", "tcspc"}};
}

BoardSettings board_settings(const Parameters& parameters) {
  const auto word = [&](const char* name) { return parameters.integer_as<std::uint32_t>(name); };
  return numbered(parameters,
                  BoardSettings{.readings_per_datagram = word("board.readings_per_datagram"),
                                .readings_per_frame = word("board.readings_per_frame")});
}

BoardPlan board_plan(const Parameters& parameters, const BoardSettings& board) {
  constexpr std::uint32_t kPerDatagram = 0x10C;
  constexpr std::uint32_t kPerFrame = 0x110;
  BoardPlan plan = camera_plan(parameters, board_recipe(), "source.laser_mhz");
  const std::uint32_t most_readings =
      (parameters.integer_as<std::uint32_t>("board.max_payload_bytes") - 24) / 3;
  plan.after_reset = {{kPerDatagram, most_readings}, {kPerFrame, 1'024'000}};
  // Both ends of each range come first, and must read back too.
  plan.setup.insert(plan.setup.end(), {{kPerDatagram, most_readings},
                                       {kPerFrame, UINT32_MAX},
                                       {kPerDatagram, 1},
                                       {kPerFrame, 1},
                                       {kPerDatagram, board.readings_per_datagram},
                                       {kPerFrame, board.readings_per_frame}});
  plan.out_of_range = {{kPerDatagram, 0}, {kPerDatagram, most_readings + 1}, {kPerFrame, 0}};
  return plan;
}

}  // namespace daqloop::testbench::tcspc

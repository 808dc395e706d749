#pragma once
#include "daqloop/reference/digitizer/board_model.hpp"
#include "daqloop/testbench/digitizer/subject.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"

namespace daqloop::testbench::digitizer {

sim::BoardRecipe board_recipe();
reference::digitizer::BoardSettings board_settings(const Parameters& parameters,
                                                   const Digitizer& digitizer,
                                                   const Subject& subject);
BoardPlan board_plan(const Parameters& parameters,
                     const reference::digitizer::BoardSettings& board);

}  // namespace daqloop::testbench::digitizer

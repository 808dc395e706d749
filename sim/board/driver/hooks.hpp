// Included before everything in a board library, Verilator's runtime too: it sends the runtime's
// messages and exits to driver.cpp.
#pragma once

#define VL_USER_FINISH
#define VL_USER_STOP
#define VL_USER_FATAL
#define VL_PRINTF daqloop_board_printf

#include "daqloop/sim/board/driver/mutants.hpp"

int daqloop_board_printf(const char* format, ...) __attribute__((format(printf, 1, 2)));

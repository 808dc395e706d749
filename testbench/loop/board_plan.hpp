#pragma once
#include <initializer_list>
#include <map>
#include <vector>

#include "daqloop/core/parameters.hpp"
#include "daqloop/host/receiver.hpp"
#include "daqloop/testbench/trial.hpp"

namespace daqloop::testbench {

struct RegisterWrite {
  std::uint32_t address = 0;
  std::uint32_t value = 0;
};

/// How to build a chain's board and set it up. The loop itself sets the network registers, starts
/// and stops the board and reads its counters: see registers.hpp.
struct BoardPlan {
  sim::BoardRecipe recipe;
  /// RTL parameters whose values are our RTL's own defaults. They stay out of the recipe, so that
  /// the board that ships built serves; a user's RTL, whose defaults may differ, is given them.
  std::map<std::string, std::int64_t> default_parameters;
  std::uint32_t fifo_depth = 0;
  std::uint64_t stimulus_period_ps = 0;
  std::uint32_t resend_cycles = 0;
  std::vector<RegisterWrite> after_reset;  ///< What registers must read before the set-up.
  std::vector<RegisterWrite> setup;
  std::vector<RegisterWrite> out_of_range;  ///< Writes that the idle board must refuse.
};

/// Finds or builds the board, with the trial's replacements, and names it in the result. Returns
/// its library.
std::filesystem::path build_planned(const BoardPlan& plan, const Trial& trial, Result& result);

/// The registers of a board whose datagrams have our header.
ParameterTable framing_parameters();
void validate_framing(const Parameters& parameters);

/// A model's settings, with the stream and the first numbers that the registers get.
template <class Settings>
Settings numbered(const Parameters& parameters, Settings settings) {
  settings.stream = parameters.integer_as<std::uint16_t>("board.stream");
  settings.first_frame = parameters.integer_as<std::uint32_t>("board.first_frame");
  settings.first_sequence = parameters.integer_as<std::uint32_t>("board.first_sequence");
  return settings;
}

struct RtlParameter {
  const char* name;
  const char* rtl_name;
};

/// With these RTL parameters: integers or flags.
BoardPlan plan_board(const Parameters& parameters, sim::BoardRecipe recipe,
                     std::initializer_list<RtlParameter> rtl_parameters);
/// The same, with the writes of the framing registers.
BoardPlan framed_plan(const Parameters& parameters, sim::BoardRecipe recipe,
                      std::initializer_list<RtlParameter> rtl_parameters);
/// The same for a camera's board, which has one FIFO and the clock that `clock_mhz_key` sets.
BoardPlan camera_plan(const Parameters& parameters, sim::BoardRecipe recipe,
                      std::string_view clock_mhz_key);
host::ReceiverSettings framed_receiver(const Parameters& parameters, host::HeaderLayout layout,
                                       std::size_t max_frame_bytes);

}  // namespace daqloop::testbench

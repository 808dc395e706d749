#include "daqloop/testbench/loop/board_plan.hpp"

#include <cmath>

#include "daqloop/sim/messages.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/registers.hpp"
#include "daqloop/testbench/replay/probe.hpp"

namespace daqloop::testbench {

std::filesystem::path build_planned(const BoardPlan& plan, const Trial& trial, Result& result) {
  sim::BoardRecipe recipe = plan.recipe;
  recipe.replacements = trial.rtl_folder;
  if (!trial.rtl_folder.empty())
    recipe.parameters.insert(plan.default_parameters.begin(), plan.default_parameters.end());
  const ProbeSettings& probe = Probe::current().settings;
  for (const auto& [path, text] : probe.edited_files) recipe.edited_files[path] = text;
  const sim::BuiltBoard board =
      sim::build_board(recipe, probe.waveform_file.empty() ? probe.variant : sim::Variant::traced);
  result.board = recipe;

  result.rtl_hash = board.rtl_hash;
  result.replaced_modules = board.replaced_modules;
  result.rtl_files = board.files;
  return board.library;
}

ParameterTable framing_parameters() {
  using P = Parameter;
  using enum Owner;
  return {
      P::integer("board.stream", board_register, 1, 0, 65535, "The stream number in each header."),
      P::integer("board.first_frame", board_register, 0, 0, UINT32_MAX,
                 "The first frame's number."),
      P::integer("board.first_sequence", board_register, 0, 0, UINT32_MAX,
                 "The first datagram's number."),
      P::number("board.resend_us", board_register, 100, 0.1, 1e6,
                "How long an end of frame waits for its acknowledgement."),
      P::flag("board.abandon_at_stop", board_register, false,
              "At the stop, tells the board to give up the ends of frame that still wait."),
      P::integer(
          "link.impostors_per_end", link, 0, 0, 1'000'000'000,
          "This many acknowledgements of each end are replaced by frames that must not count."),
      P::number("check.allowed_abandoned_ends_percent", check, 0, 0, 100,
                "Ends of frame that the board may give up on before an acknowledgement."),

  };
}

void validate_framing(const Parameters& parameters) {
  if (4e6 * parameters.number("board.resend_us") >
      static_cast<double>(parameters.integer("run.stall_limit_cycles")) * sim::kNetworkPeriodPs) {
    throw parameters.error("board.resend_us", "must be under a quarter of run.stall_limit_cycles");
  }
}

BoardPlan plan_board(const Parameters& parameters, sim::BoardRecipe recipe,
                     std::initializer_list<RtlParameter> rtl_parameters) {
  BoardPlan plan{.recipe = std::move(recipe)};
  for (const auto& [name, rtl_name] : rtl_parameters) {
    const bool* flag = std::get_if<bool>(&parameters.value(name));
    (parameters.is_default(name) ? plan.default_parameters : plan.recipe.parameters)[rtl_name] =
        flag != nullptr ? std::int64_t{*flag} : parameters.integer(name);
  }
  return plan;
}

BoardPlan framed_plan(const Parameters& parameters, sim::BoardRecipe recipe,
                      std::initializer_list<RtlParameter> rtl_parameters) {
  const auto word = [&](const char* name) { return parameters.integer_as<std::uint32_t>(name); };
  BoardPlan plan = plan_board(parameters, std::move(recipe), rtl_parameters);
  plan.resend_cycles = static_cast<std::uint32_t>(
      std::lround(parameters.number("board.resend_us") * 1e6 / sim::kNetworkPeriodPs));
  plan.setup = {{registers::kStream, word("board.stream")},
                {registers::kResendCycles, plan.resend_cycles},
                {registers::kFirstFrame, word("board.first_frame")},
                {registers::kFirstSequence, word("board.first_sequence")}};
  return plan;
}

BoardPlan camera_plan(const Parameters& parameters, sim::BoardRecipe recipe,
                      std::string_view clock_mhz_key) {
  BoardPlan plan = framed_plan(parameters, std::move(recipe),
                               {{"board.max_payload_bytes", "MaxPayloadBytes"},
                                {"board.fifo_depth", "FifoDepth"},
                                {"board.pending_ends", "PendingEnds"}});
  plan.fifo_depth = parameters.integer_as<std::uint32_t>("board.fifo_depth");
  plan.stimulus_period_ps =
      static_cast<std::uint64_t>(std::llround(1e6 / parameters.number(clock_mhz_key)));
  return plan;
}

host::ReceiverSettings framed_receiver(const Parameters& parameters, host::HeaderLayout layout,
                                       std::size_t max_frame_bytes) {
  const auto number = [&](const char* name) { return parameters.integer_as<std::uint64_t>(name); };
  return {.layout = std::move(layout),
          .stream = number("board.stream"),
          .assembly = host::AssemblySettings{
              .max_frame_bytes = max_frame_bytes,
              .open_frames = number("host.open_frames"),
              .timeout = host::Time(std::llround(parameters.number("host.timeout_us") * 1e3)),
              .start = {{number("board.first_frame"), number("board.first_sequence")}}}};
}

}  // namespace daqloop::testbench

#pragma once
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "daqloop/core/parameters.hpp"
#include "daqloop/host/receiver.hpp"
#include "daqloop/kernels/backend.hpp"
#include "daqloop/reference/board_model.hpp"
#include "daqloop/sim/board/builder.hpp"
#include "daqloop/sim/source.hpp"
#include "daqloop/testbench/loop/frame_book.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

struct RegisterWrite {
  std::uint32_t address = 0;
  std::uint32_t value = 0;
};

/// How to build a chain's board and set it up. The loop itself sets the network registers, starts
/// and stops the board and reads its counters: see loop/registers.hpp.
struct BoardPlan {
  sim::BoardRecipe recipe;
  /// RTL parameters whose values are our RTL's own defaults. They stay out of the recipe, so that
  /// the board that ships built serves; a user's RTL, whose defaults may differ, is given them.
  std::map<std::string, std::int64_t> default_parameters;
  std::uint32_t fifo_depth = 0;
  std::uint64_t stimulus_period_ps = 0;
  std::uint32_t resend_cycles = 0;
  std::vector<RegisterWrite> setup;
};

/// A chain's host processing, with the checks on what comes out of it.
class Judge {
 public:
  virtual ~Judge() = default;
  /// Where the receiver delivers frames.
  virtual host::FrameSink& sink() = 0;
  /// Waits for the last frame, and adds checks, metrics and figures. Returns how many items the
  /// kernels counted.
  virtual std::uint64_t conclude(Findings& findings) = 0;
};

/// The parts of one case that differ between chains.
struct Bench {
  std::unique_ptr<sim::Source> source;
  BoardPlan board;
  std::unique_ptr<reference::BoardModel> model;
  host::ReceiverSettings receiver;
  std::unique_ptr<Judge> judge;
  std::string items;  ///< What the data consist of, in the plural: "readings".
};

/// One instrument's path. No command knows a chain by anything but this.
struct Chain {
  std::string name;
  /// For scenarios, beside those that every loop has.
  ParameterTable (*parameters)();
  /// Throws InputError for values that do not go together. Quick: it runs before any case does.
  void (*validate)(const Parameters& parameters);
  /// Writes values that it derives, such as a fit window, back into `parameters`.
  /// The judge takes each frame's expected bytes from `frames`.
  Bench (*prepare)(Parameters& parameters, kernels::Backend backend, FrameBook& frames);

  ParameterTable (*process_parameters)();
  Findings (*process)(const std::filesystem::path& file, Parameters& parameters,
                      kernels::Backend backend, int threads);
};

using Chains = std::vector<Chain>;

/// The chains that ship with daqloop.
Chains shipped_chains();
/// Throws InputError, which starts with `origin`, if there is none of that name.
const Chain& chain_named(const Chains& chains, const std::string& name, const std::string& origin);

}  // namespace daqloop::testbench

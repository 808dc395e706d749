#pragma once
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "daqloop/core/parameters.hpp"
#include "daqloop/host/receiver.hpp"
#include "daqloop/kernels/backend.hpp"
#include "daqloop/reference/board_model.hpp"
#include "daqloop/sim/source.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"
#include "daqloop/testbench/loop/frame_book.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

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
  sim::BoardRecipe board;  ///< With no parameters.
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

#pragma once
#include <memory>
#include <string>

#include "daqloop/host/receiver.hpp"
#include "daqloop/reference/board_model.hpp"
#include "daqloop/sim/source.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"
#include "daqloop/testbench/loop/frame_book.hpp"
#include "daqloop/testbench/loop/prepare.hpp"
#include "daqloop/testbench/trial.hpp"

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

/// The parts of one case that differ between the chains whose datagrams have our header.
struct Bench {
  std::unique_ptr<sim::Source> source;
  BoardPlan board;
  std::unique_ptr<reference::BoardModel> model;
  host::ReceiverSettings receiver;
  std::unique_ptr<Judge> judge;
  std::string items;  ///< What the data consist of, in the plural: "readings".
};

/// The loop of a board with one link, our header, and acknowledged ends of frame.
void run_framed_loop(const Prepare& prepare, const Trial& trial, Result& result);

}  // namespace daqloop::testbench

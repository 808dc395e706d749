#pragma once
#include <functional>
#include <memory>

#include "daqloop/sim/digitizer/bus.hpp"
#include "daqloop/sim/source.hpp"

namespace daqloop::testbench::digitizer {

/// Plays a signal on the board's stimulus bus. Nothing holds up a trace once it has begun. Between
/// traces it waits as the board needs, and like a trigger's busy veto, until the link has caught
/// up: so the length of those waits alone depends on how the cycles are split over calls.
class Player : public sim::Source {
 public:
  struct Hooks {
    std::function<void(const sim::digitizer::Stretch&)> before_stretch;
    std::function<bool()> is_busy;  ///< With what earlier calls played.
  };
  Player(std::unique_ptr<sim::digitizer::Signal> signal, const sim::digitizer::BusLayout& layout,
         std::uint32_t block_samples, std::uint64_t seed, Hooks hooks);

  [[nodiscard]] std::size_t cycle_bytes() const override { return layout_.cycle_bytes(); }
  std::size_t fill(MutableBytes stimulus) override;
  [[nodiscard]] std::uint64_t items_produced() const override { return samples_; }

 private:
  bool load_stretch();

  std::unique_ptr<sim::digitizer::Signal> signal_;
  sim::digitizer::BusLayout layout_;
  sim::digitizer::Bus bus_;
  std::uint64_t gap_cycles_;
  Hooks hooks_;
  sim::digitizer::Stretch stretch_;
  std::size_t played_ = 0;  // Samples of the stretch.
  bool is_loaded_ = false;
  bool in_trace_ = false;
  std::uint64_t idle_cycles_due_ = 0;
  std::uint64_t vetoed_cycles_ = 0;
  std::uint64_t samples_ = 0;
};

}  // namespace daqloop::testbench::digitizer

#pragma once
#include <deque>
#include <span>
#include <string>

#include "daqloop/kernels/digitizer/processor.hpp"
#include "daqloop/reference/digitizer/channel.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::digitizer {

using namespace daqloop::digitizer;

/// Holds one channel's results from the kernels against the reference's, whichever come first.
class ResultMatcher {
 public:
  ResultMatcher(std::size_t channel, Comparison& comparison)
      : channel_(channel), comparison_(comparison) {}

  void add(const kernels::digitizer::Results& found);
  void add(const reference::digitizer::Output& expected);
  /// What only one side has counts against the kernels.
  void conclude();

 private:
  template <class Item>
  struct Queues {
    const char* name;
    std::deque<Item> found = {};
    std::deque<Item> expected = {};
    std::uint64_t matched = 0;
  };
  template <class Item>
  void match(Queues<Item>& queues, bool is_final);
  void match_all(bool is_final);

  std::size_t channel_;
  Comparison& comparison_;
  Queues<Level> levels_{"block"};
  Queues<Record> records_{"record"};
  Queues<std::uint16_t> samples_{"kept sample"};
  Queues<Peak> peaks_{"peak"};
  Queues<Energy> energies_{"energy"};
};

}  // namespace daqloop::testbench::digitizer

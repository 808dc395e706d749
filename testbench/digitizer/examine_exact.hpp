#pragma once
#include "daqloop/testbench/digitizer/result_matcher.hpp"
#include "daqloop/testbench/digitizer/subject.hpp"

namespace daqloop::testbench::digitizer {

/// Runs all three algorithms in the kernels on the samples that the board gets, and holds them
/// against the reference's results.
class KernelExaminer : public Examiner {
 public:
  KernelExaminer(kernels::Backend backend, const Digitizer& digitizer,
                 std::span<const host::digitizer::ChannelSetup> channels);

  void expect(const sim::digitizer::Stretch& stretch) override;
  void see_reference(std::size_t channel, const reference::digitizer::Output& output);
  void conclude(Findings& findings) override;

 private:
  struct Input {
    ResultMatcher matcher;
    std::unique_ptr<kernels::digitizer::Processor> processor;  ///< Null if it is not enabled.
    std::vector<std::uint16_t> codes = {};
  };
  void run_batch();

  bool is_raw_;
  Comparison results_{"kernel_results", CheckKind::exact,
                      "each level, record, sample, peak and energy equals the reference's"};
  std::vector<Input> inputs_;
  std::vector<std::uint64_t> trace_ends_;
  std::vector<Gate> gates_;
  std::size_t batch_samples_ = 0;
  std::uint64_t samples_ = 0;
};

}  // namespace daqloop::testbench::digitizer

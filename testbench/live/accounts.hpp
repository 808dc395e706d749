#pragma once
#include "daqloop/testbench/live/control.hpp"
#include "daqloop/testbench/live/live_chain.hpp"

namespace daqloop::testbench {

/// Adds the checks that need no truth, and the counts as metrics. `known_missing` datagrams are
/// known from elsewhere not to have come: a gap at the stream's end shows in no sequence number.
void audit_stream(const StreamCounts& counts, std::uint64_t known_missing,
                  const Parameters& parameters, Findings& findings);

/// The keys that only `receive` has.
ParameterTable surplus_allowances();
/// Adds the checks on what came beside the stream: malformed datagrams and copies. An allowance
/// that is not set is what the link faults in `parameters` can bring.
void audit_surplus(const StreamCounts& counts, std::uint64_t malformed,
                   const Parameters& allowances, const Parameters& parameters, Findings& findings);

/// The check that fails if nothing of ours came.
Check data_received(std::uint64_t datagrams, std::string detail);

/// The steps of a ramp, as the receiver saw them.
class RampLog {
 public:
  /// `counts` are those since the ramp began. Returns the datagrams that the step lost.
  std::uint64_t add_step(const Control& sent, const StreamCounts& counts, double duration_s);
  void conclude(Findings& findings) const;

 private:
  struct Step {
    double set_gbps;
    double sent_gbps;
    double taken_gbps;
    std::uint64_t datagrams;
    std::uint64_t lost;
  };
  std::vector<Step> steps_;
  std::uint64_t kept_ = 0;
};

}  // namespace daqloop::testbench

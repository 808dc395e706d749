#pragma once
#include <cstdint>
#include <string>

#include "daqloop/core/parameters.hpp"
#include "daqloop/formats/udp_decoder.hpp"
#include "daqloop/host/counters.hpp"
#include "daqloop/sim/link.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench {

/// Frames or items, by what the link did to them.
struct FateCounts {
  std::uint64_t sent = 0;
  std::uint64_t lost = 0;
  std::uint64_t corrupted = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t reordered = 0;

  void add(const sim::Fate& fate, std::uint64_t count = 1);
  [[nodiscard]] std::uint64_t intact_copies() const { return sent - lost - corrupted + duplicated; }
};

/// What went onto the link, as seen at the pins and by the link itself.
struct LinkLedger {
  FateCounts items;
  FateCounts data;
  FateCounts ends;  ///< Resent ones too.
  FateCounts arp_replies;
  FateCounts acknowledgements;
  FateCounts arp_requests;
  FateCounts impostors_to_ignore;
  FateCounts impostors_to_drop;
  std::uint64_t frames = 0;  ///< Ends, each counted once.
};

struct HostLedger {
  host::ReceiverCounters receiver;
  formats::DecoderCounters network_card;
  std::uint64_t overflows = 0;
  std::uint64_t malformed_injected = 0;
};

/// Each figure is counted where it happens, and none is derived from another.
struct Ledger {
  std::string items;  ///< "readings"
  std::size_t item_bytes = 1;
  std::uint64_t produced = 0;
  std::uint64_t dropped_in_fpga = 0;
  bool overflowed = false;
  std::uint64_t processed = 0;
  LinkLedger link;
  HostLedger host;
};

/// Adds the accounting checks, and the counts as metrics.
void audit(const Ledger& ledger, const Parameters& parameters, Findings& findings);

// The parts of an audit that do not depend on the wire format.

void compare_network_card(const formats::DecoderCounters& card, std::uint64_t corrupted_frames,
                          std::uint64_t overflows, Comparison& counts);

struct Shortfall {
  std::uint64_t missing = 0;
  std::uint64_t produced = 0;
  std::string items;
  std::uint64_t incomplete_frames = 0;
  std::uint64_t frames = 0;
};
void check_allowances(const Shortfall& shortfall, const Parameters& parameters, Findings& findings);

/// A scenario whose faults never happened has not tested them.
class FaultList {
 public:
  static bool is_asked_for(const Parameters& parameters);
  explicit FaultList(const Parameters& parameters) : parameters_(parameters) {}

  void require(const char* parameter, const char* victim, std::uint64_t count);
  void require_link_faults(const char* victim, const FateCounts& counts);
  void require_impostors(std::uint64_t sent);
  Check conclude(bool overflowed);

 private:
  const Parameters& parameters_;
  Comparison faults_{"faults_happened", CheckKind::accounting,
                     "each fault that the scenario asks for happened"};
};

}  // namespace daqloop::testbench

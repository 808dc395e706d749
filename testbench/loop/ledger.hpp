#pragma once
#include <cstdint>
#include <string>

#include "daqloop/core/parameters.hpp"
#include "daqloop/formats/udp_decoder.hpp"
#include "daqloop/host/counters.hpp"
#include "daqloop/sim/link.hpp"
#include "daqloop/testbench/result.hpp"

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
  std::uint64_t processed = 0;
  LinkLedger link;
  HostLedger host;
};

/// Adds the accounting checks, and the counts as metrics.
void audit(const Ledger& ledger, const Parameters& parameters, Findings& findings);

}  // namespace daqloop::testbench

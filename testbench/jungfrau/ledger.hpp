#pragma once
#include "daqloop/host/jungfrau/receiver.hpp"
#include "daqloop/testbench/loop/ledger.hpp"

namespace daqloop::testbench::jungfrau {

/// What went onto one link, as seen at the pins and by the link itself.
struct PortLedger {
  FateCounts data;
  FateCounts arp_requests;
  FateCounts arp_replies;
};

/// In datagrams. Each figure is counted where it happens, and none is derived from another.
struct DetectorLedger {
  std::uint64_t frames = 0;
  std::uint64_t produced = 0;
  std::uint64_t not_read_out = 0;
  std::uint64_t dropped_in_fpga = 0;
  std::uint64_t in_images = 0;
  std::vector<PortLedger> ports;  ///< Those that carry data, in the order of the receiver's.
  std::uint64_t corrupted_on_spare_links = 0;
  host::jungfrau::ReceiverCounters receiver;
  formats::DecoderCounters network_card;
  std::uint64_t overflows = 0;
  std::uint64_t malformed_injected = 0;
};

/// Adds the accounting checks, and the counts as metrics.
void audit(const DetectorLedger& ledger, const Parameters& parameters, Findings& findings);

}  // namespace daqloop::testbench::jungfrau

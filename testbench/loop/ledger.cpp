#include "daqloop/testbench/loop/ledger.hpp"

#include <cmath>

#include "daqloop/testbench/loop/uplink.hpp"

namespace daqloop::testbench {
namespace {

std::uint64_t dropped_by_host(const Ledger& ledger) {
  return ledger.host.receiver.assembly.discarded().body_bytes / ledger.item_bytes;
}

Check balance(const Ledger& ledger) {
  const FateCounts& link = ledger.link.items;
  const std::uint64_t sum = ledger.processed + ledger.dropped_in_fpga + link.lost + link.corrupted +
                            dropped_by_host(ledger);
  return {"balance",
          CheckKind::accounting,
          ledger.produced,
          std::abs(static_cast<double>(static_cast<std::int64_t>(sum - ledger.produced))),
          0,
          fmt::format("{} {} produced; {} delivered + {} dropped in the FPGA + {} lost + {} "
                      "corrupted + {} dropped by the host = {}",
                      ledger.produced, ledger.items, ledger.processed, ledger.dropped_in_fpga,
                      link.lost, link.corrupted, dropped_by_host(ledger), sum)};
}

Check host_counters(const Ledger& ledger) {
  const LinkLedger& link = ledger.link;
  const host::ReceiverCounters& receiver = ledger.host.receiver;
  const host::AssemblyCounters& assembly = receiver.assembly;
  Comparison counts("host_counters", CheckKind::accounting,
                    "the host's own counts equal the faults that were injected");
  compare_network_card(ledger.host.network_card,
                       link.data.corrupted + link.ends.corrupted + link.arp_replies.corrupted,
                       ledger.host.overflows, counts);
  counts.expect_equal(
      "datagrams received", receiver.datagrams,
      link.data.intact_copies() + link.ends.intact_copies() + ledger.host.malformed_injected);
  counts.expect_equal("malformed datagrams", receiver.malformed, ledger.host.malformed_injected);
  counts.expect_equal("datagrams with a counted outcome",
                      receiver.malformed + receiver.other_stream + assembly.delivered.datagrams +
                          assembly.ends.datagrams + assembly.duplicates.datagrams +
                          assembly.discarded().datagrams,
                      receiver.datagrams);
  counts.expect_equal("lost datagrams", assembly.lost_datagrams,
                      link.data.lost + link.data.corrupted);
  counts.expect_equal("duplicate datagrams", assembly.duplicates.datagrams, link.data.duplicated);
  counts.expect_equal("acknowledgements", receiver.acknowledgements, link.ends.intact_copies());
  counts.expect_equal("restarts of the board's counters", assembly.restarts, 0);
  counts.expect_equal("frames", assembly.frames, link.frames);
  counts.expect_equal(ledger.items + " in delivered frames",
                      assembly.delivered.body_bytes / ledger.item_bytes, ledger.processed);
  return counts.check();
}

Check faults_happened(const Ledger& ledger, const Parameters& parameters) {
  const LinkLedger& link = ledger.link;
  FaultList faults(parameters);
  faults.require_link_faults("data datagram", link.data);
  faults.require_link_faults("end of frame", link.ends);
  faults.require_link_faults("acknowledgement", link.acknowledgements);
  faults.require_impostors(link.impostors_to_ignore.sent + link.impostors_to_drop.sent);
  faults.require("link.malformed_percent", "datagram", ledger.host.malformed_injected);
  return faults.conclude(ledger.overflowed);
}

void add_metrics(const Ledger& ledger, Findings& findings) {
  const host::AssemblyCounters& assembly = ledger.host.receiver.assembly;
  const std::pair<std::string, std::uint64_t> counts[] = {
      {ledger.items + "_produced", ledger.produced},
      {ledger.items + "_delivered", ledger.processed},
      {ledger.items + "_dropped_in_fpga", ledger.dropped_in_fpga},
      {ledger.items + "_lost", ledger.link.items.lost},
      {ledger.items + "_corrupted", ledger.link.items.corrupted},
      {ledger.items + "_dropped_by_host", dropped_by_host(ledger)},
      {"datagrams_sent", ledger.link.data.sent + ledger.link.ends.sent},
      {"datagrams_lost", ledger.link.data.lost},
      {"datagrams_corrupted", ledger.link.data.corrupted},
      {"datagrams_duplicated", assembly.duplicates.datagrams},
      {"datagrams_reordered", ledger.link.data.reordered},
      {"datagrams_late", assembly.late.datagrams},
      {"datagrams_malformed", ledger.host.receiver.malformed},
      {"ends_resent", ledger.link.ends.sent - ledger.link.frames},
      {"frames", assembly.frames},
      {"frames_incomplete", assembly.incomplete_frames}};
  for (const auto& [name, count] : counts) findings.metrics[name] = static_cast<double>(count);
}

}  // namespace

void FateCounts::add(const sim::Fate& fate, std::uint64_t count) {
  sent += count;
  if (fate.lost) lost += count;
  if (fate.corrupted) corrupted += count;
  if (fate.duplicated) duplicated += count;
  if (fate.reordered) reordered += count;
}

void audit(const Ledger& ledger, const Parameters& parameters, Findings& findings) {
  const host::AssemblyCounters& assembly = ledger.host.receiver.assembly;
  const std::uint64_t missing = ledger.dropped_in_fpga + ledger.link.items.lost +
                                ledger.link.items.corrupted + dropped_by_host(ledger);
  findings.checks.push_back(balance(ledger));
  findings.checks.push_back(host_counters(ledger));
  check_allowances(
      {missing, ledger.produced, ledger.items, assembly.incomplete_frames, assembly.frames},
      parameters, findings);
  if (FaultList::is_asked_for(parameters))
    findings.checks.push_back(faults_happened(ledger, parameters));
  add_metrics(ledger, findings);
}

void compare_network_card(const formats::DecoderCounters& card, std::uint64_t corrupted_frames,
                          std::uint64_t overflows, Comparison& counts) {
  counts.expect_equal("frames with a wrong FCS", card.bad_fcs, corrupted_frames);
  counts.expect_equal("frames with a wrong IP or UDP header",
                      card.bad_ip_checksum + card.bad_udp_checksum + card.malformed + card.cut, 0);
  counts.expect_equal("datagrams that overflowed the socket", overflows, 0);
}

void check_allowances(const Shortfall& shortfall, const Parameters& parameters,
                      Findings& findings) {
  findings.checks.push_back(share_check(
      "loss", CheckKind::accounting, shortfall.missing, shortfall.produced,
      parameters.number("check.allowed_loss_percent"), shortfall.items + " did not arrive"));
  findings.checks.push_back(share_check(
      "incomplete_frames", CheckKind::accounting, shortfall.incomplete_frames, shortfall.frames,
      parameters.number("check.allowed_incomplete_frames_percent"), "frames were incomplete"));
}

bool FaultList::is_asked_for(const Parameters& parameters) {
  return parameters.flag("check.require_faults") || parameters.flag("check.require_overflow");
}

void FaultList::require(const char* parameter, const char* victim, std::uint64_t count) {
  if (parameters_.flag("check.require_faults") && parameters_.number(parameter) > 0)
    faults_.expect(count > 0, "{} hit no {}", parameter, victim);
}

void FaultList::require_link_faults(const char* victim, const FateCounts& counts) {
  require("link.loss_percent", victim, counts.lost);
  require("link.corruption_percent", victim, counts.corrupted);
  require("link.duplication_percent", victim, counts.duplicated);
  require("link.reordering_percent", victim, counts.reordered);
}

void FaultList::require_impostors(std::uint64_t sent) {
  if (!parameters_.flag("check.require_faults") ||
      parameters_.integer("link.impostors_per_end") == 0)
    return;
  faults_.expect(sent >= Uplink::kFlaws, "only {} of the {} kinds of impostor were sent", sent,
                 Uplink::kFlaws);
}

Check FaultList::conclude(bool overflowed) {
  if (parameters_.flag("check.require_overflow"))
    faults_.expect(overflowed, "the board never overflowed");
  return faults_.check();
}

}  // namespace daqloop::testbench

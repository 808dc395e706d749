#include "daqloop/testbench/jungfrau/ledger.hpp"

#include <cmath>

#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

FateCounts all_data(const DetectorLedger& ledger) {
  FateCounts sum;
  for (const PortLedger& port : ledger.ports) {
    sum.sent += port.data.sent;
    sum.lost += port.data.lost;
    sum.corrupted += port.data.corrupted;
    sum.duplicated += port.data.duplicated;
    sum.reordered += port.data.reordered;
  }
  return sum;
}

std::uint64_t dropped_by_host(const DetectorLedger& ledger) {
  return ledger.receiver.late + ledger.receiver.out_of_step;
}

Check balance(const DetectorLedger& ledger, const FateCounts& link, std::uint64_t missing) {
  const std::uint64_t sum = ledger.in_images + missing;
  return {
      "balance",
      CheckKind::accounting,
      ledger.produced,
      std::abs(static_cast<double>(static_cast<std::int64_t>(sum - ledger.produced))),
      0,
      fmt::format("{} datagrams' worth produced; {} in images + {} not read out + {} dropped in "
                  "the FPGA + {} lost + {} corrupted + {} dropped by the host = {}",
                  ledger.produced, ledger.in_images, ledger.not_read_out, ledger.dropped_in_fpga,
                  link.lost, link.corrupted, dropped_by_host(ledger), sum)};
}

Check host_counters(const DetectorLedger& ledger, const FateCounts& link) {
  const host::jungfrau::ReceiverCounters& receiver = ledger.receiver;
  Comparison counts("host_counters", CheckKind::accounting,
                    "the host's own counts equal the faults that were injected");
  std::uint64_t corrupted = link.corrupted + ledger.corrupted_on_spare_links;
  for (const PortLedger& port : ledger.ports) corrupted += port.arp_replies.corrupted;
  compare_network_card(ledger.network_card, corrupted, ledger.overflows, counts);
  counts.expect_equal("datagrams received", receiver.datagrams,
                      link.intact_copies() + ledger.malformed_injected);
  counts.expect_equal("malformed datagrams", receiver.malformed, ledger.malformed_injected);
  counts.expect_equal("datagrams of other ports", receiver.other_modules + receiver.other_ports, 0);
  counts.expect_equal("duplicate datagrams", receiver.duplicates, link.duplicated);
  counts.expect_equal("delivered datagrams", receiver.delivered, ledger.in_images);
  counts.expect_equal("restarts of the frame numbers", receiver.restarts, 0);
  counts.expect_equal("frames", receiver.frames, ledger.frames);
  counts.expect_equal("ports", receiver.ports.size(), ledger.ports.size());
  for (std::size_t port = 0; port < receiver.ports.size() && !counts.failed(); ++port) {
    const auto& [name, delivered, missing] = receiver.ports[port];
    const FateCounts& data = ledger.ports[port].data;
    const std::uint64_t arrived = data.sent - data.lost - data.corrupted;
    counts.expect_equal(name + ": delivered + missing", delivered + missing,
                        ledger.produced / ledger.ports.size());
    counts.expect(delivered <= arrived && arrived - delivered <= dropped_by_host(ledger),
                  "{}: {} datagrams delivered, of {} that arrived", name, delivered, arrived);
  }
  return counts.check();
}

Check faults_happened(const DetectorLedger& ledger, FateCounts link, const Parameters& parameters) {
  if (const std::int64_t silent = parameters.integer("link.silent_port"); silent >= 0)
    link.lost -= ledger.ports.at(silent).data.lost;
  FaultList faults(parameters);
  faults.require_link_faults("datagram", link);
  faults.require("link.malformed_percent", "datagram", ledger.malformed_injected);
  return faults.conclude(ledger.dropped_in_fpga > 0);
}

void explain_losses(const DetectorLedger& ledger, Findings& findings) {
  if (ledger.receiver.late > 0) {
    findings.notes.push_back(fmt::format(
        "{} datagrams came after their frame was closed: see host.timeout_us and host.open_frames.",
        ledger.receiver.late));
  }
  for (const host::jungfrau::PortCounters& port : ledger.receiver.ports) {
    if (port.delivered == 0)
      findings.notes.push_back(fmt::format("Nothing came on {}.", port.name));
  }
}

}  // namespace

void audit(const DetectorLedger& ledger, const Parameters& parameters, Findings& findings) {
  const host::jungfrau::ReceiverCounters& receiver = ledger.receiver;
  const FateCounts link = all_data(ledger);
  const std::uint64_t missing = ledger.not_read_out + ledger.dropped_in_fpga + link.lost +
                                link.corrupted + dropped_by_host(ledger);
  findings.checks.push_back(balance(ledger, link, missing));
  findings.checks.push_back(host_counters(ledger, link));
  check_allowances(
      {missing, ledger.produced, "datagrams", receiver.incomplete_frames, receiver.frames},
      parameters, findings);
  if (FaultList::is_asked_for(parameters))
    findings.checks.push_back(faults_happened(ledger, link, parameters));
  explain_losses(ledger, findings);

  const std::pair<const char*, std::uint64_t> counts[] = {
      {"datagrams_produced", ledger.produced},
      {"datagrams_not_read_out", ledger.not_read_out},
      {"datagrams_dropped_in_fpga", ledger.dropped_in_fpga},
      {"datagrams_sent", link.sent},
      {"datagrams_lost", link.lost},
      {"datagrams_corrupted", link.corrupted},
      {"datagrams_duplicated", receiver.duplicates},
      {"datagrams_reordered", link.reordered},
      {"datagrams_late", receiver.late},
      {"datagrams_malformed", receiver.malformed},
      {"datagrams_delivered", ledger.in_images},
      {"frames", receiver.frames},
      {"frames_incomplete", receiver.incomplete_frames}};
  for (const auto& [name, count] : counts) findings.metrics[name] = static_cast<double>(count);
}

}  // namespace daqloop::testbench::jungfrau

#include "daqloop/testbench/jungfrau/process_checks.hpp"

#include <fmt/format.h>

#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

constexpr std::size_t kNamedPorts = 8;

void check_packets(const Parameters& parameters, const Headers& headers, const Detector& detector,
                   Findings& findings) {
  const std::uint64_t each = headers.frames * kPackets / detector.links;
  report::Table table{"Ports", {"port", "row", "column", "packets", "lost_packets"}};
  std::vector<std::string> losers;
  std::string worst_port = "any port";
  std::uint64_t worst = 0, all = 0;
  for (const std::size_t module : detector.taken) {
    for (std::size_t link = 0; link < detector.links; ++link) {
      const std::size_t port = detector.port_of(module, link);
      const std::size_t row = detector.row_of(module) * detector.links + link;
      const std::uint64_t lost = headers.lost_packets[port];
      table.rows.push_back({fmt::format("d{}", port), static_cast<double>(row),
                            static_cast<double>(detector.column_of(module)),
                            static_cast<double>(each), static_cast<double>(lost)});
      all += lost;
      const std::string name = detector.port_name(module, link);
      if (lost > worst) worst_port = name;
      worst = std::max(worst, lost);
      if (lost > 0 && losers.size() < kNamedPorts)
        losers.push_back(
            fmt::format("{} {}", name, lost == each ? "is silent" : fmt::format("lost {}", lost)));
    }
  }
  findings.checks.push_back(share_check("lost_packets", CheckKind::accounting, worst, each,
                                        parameters.number("check.allowed_loss_percent"),
                                        "packets were lost on " + worst_port));
  if (all > 0) {
    findings.notes.push_back(
        fmt::format("Warning: the pixels of {} lost packets are invalid: {}. See ports.csv.", all,
                    fmt::join(losers, "; ")));
  }
  findings.metrics["lost_packets"] = static_cast<double>(all);
  findings.tables["ports"] = std::move(table);
}

// A run that was stopped early, or copied in part, is sound as far as it goes. A hole is not.
void check_frames(const Parameters& parameters, const Recording& recording, Findings& findings) {
  const Headers& headers = recording.headers();
  findings.checks.push_back(share_check(
      "missing_frames", CheckKind::accounting, headers.missing_frames,
      headers.frames + headers.missing_frames, parameters.number("check.allowed_loss_percent"),
      "frame numbers from the first to the last are on no port, and have no image"));
  findings.metrics["missing_frames"] = static_cast<double>(headers.missing_frames);

  const std::uint64_t planned = recording.run().planned_frames;
  const std::uint64_t found =
      parameters.integer_as<std::uint64_t>("input.first_frame") + headers.frames;
  const std::uint64_t shortfall = planned - std::min(planned, found);
  const bool is_known = planned > 0 && headers.reaches_end;
  findings.metrics["planned_frames"] = planned > 0 ? static_cast<double>(planned) : NAN;
  findings.metrics["shortfall_frames"] = is_known ? static_cast<double>(shortfall) : NAN;
  if (is_known && shortfall > 0) {
    findings.notes.push_back(fmt::format(
        "Warning: the master file plans {} frames, but only {} are on disk: {} are missing.",
        planned, found, shortfall));
  }
  if (planned > 0 && found > planned) {
    findings.notes.push_back(
        fmt::format("Warning: the master file plans only {} frames, but there are more on disk. "
                    "Are some parts of an earlier run?",
                    planned));
  }
  if (parameters.flag("check.all_planned_frames")) {
    findings.checks.push_back(
        {"planned_frames", CheckKind::accounting, planned, static_cast<double>(shortfall), 0,
         fmt::format("frames that are not on disk, of the {} planned", planned)});
  }
}

void note_oddities(const Recording& recording, Findings& findings) {
  const Headers& headers = recording.headers();
  if (headers.restarts > 0)
    findings.notes.push_back(
        fmt::format("Warning: the frame numbers restart {} time(s).", headers.restarts));
  if (headers.forced_frames > 0) {
    findings.notes.push_back(
        fmt::format("Warning: {} frames are forced into stage 1 or 2, as a dark run's are.",
                    headers.forced_frames));
  }
  if (headers.longest_100ns > 1.01 * headers.shortest_100ns + 1) {
    findings.checks.push_back({"steady_exposure", CheckKind::protocol, headers.frames,
                               headers.longest_100ns / 10.0, 0.101 * headers.shortest_100ns + 0.1,
                               "the longest exposure in us: the mode changes in mid-run, and "
                               "pedestals fit one exposure"});
  }
  const auto& capture = recording.capture();
  if (!capture) return;
  const formats::DecoderCounters& packets = capture->packets;
  const host::jungfrau::ReceiverCounters& datagrams = capture->receiver;
  std::vector<std::string> causes;
  for (const auto& [count, cause] : std::initializer_list<std::pair<std::uint64_t, const char*>>{
           {packets.cut, "cut short"},
           {packets.bad_fcs + packets.bad_ip_checksum + packets.bad_udp_checksum,
            "with a wrong checksum"},
           {packets.abandoned_fragments, "stray fragments"},
           {packets.malformed + datagrams.malformed, "malformed"},
           {datagrams.duplicates, "duplicates"},
           {datagrams.late, "late"},
           {datagrams.out_of_step, "out of step"},
           {datagrams.other_ports, "from other ports"}}) {
    if (count > 0) causes.push_back(fmt::format("{} {}", count, cause));
  }
  if (!causes.empty())
    findings.notes.push_back(
        fmt::format("Warning: packets were left out: {}.", fmt::join(causes, ", ")));
}

}  // namespace

ParameterTable process_check_parameters() {
  return {
      Parameter::number("check.allowed_loss_percent", Owner::check, 0, 0, 100,
                        "Packets that any one port may lose, and frames that all may."),
      Parameter::flag("check.all_planned_frames", Owner::check, false,
                      "Fails a run that ends before the master file's count."),
      Parameter::number("check.allowed_invalid_percent", Owner::check, 20, 0, 100,
                        "Readings of any one module that came, and are invalid or masked."),
      Parameter::number("check.allowed_negative_percent", Owner::check, 20, 0, 100,
                        "Readings of any one module that are over 150 ADU below their pedestal."),
  };
}

void check_delivery(const Parameters& parameters, const Recording& recording,
                    const Detector& detector, Findings& findings) {
  check_packets(parameters, recording.headers(), detector, findings);
  check_frames(parameters, recording, findings);
  note_oddities(recording, findings);
}

}  // namespace daqloop::testbench::jungfrau

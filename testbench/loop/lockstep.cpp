#include "daqloop/testbench/loop/lockstep.hpp"

#include "daqloop/testbench/loop/parameters.hpp"

namespace daqloop::testbench {

Lockstep::Lockstep(const Parameters& parameters, const std::filesystem::path& board_library,
                   WireCapture& capture, Bench& bench, FrameBook& frames, HostEnd& host)
    : BoardSession(parameters,
                   {.board_library = board_library.string(),
                    .seed = parameters.integer_as<std::uint64_t>("run.seed"),
                    .stimulus_period_ps = bench.board.stimulus_period_ps,
                    .stimulus_cycle_bytes = bench.source->cycle_bytes(),
                    .links = {link_settings(parameters)}},
                   capture),
      uplink_(bench.receiver.layout, board_station(parameters),
              parameters.integer("link.impostors_per_end")),
      expectation_(*bench.model, bench.source->cycle_bytes(), frames),
      monitor_(*bench.model, frames, board_station(parameters),
               bench.board.resend_cycles * sim::kNetworkPeriodPs),
      host_(host) {}

void Lockstep::post(HostFrame frame) {
  send(frame.bytes);
  host_frames_.push_back(std::move(frame));
}

void Lockstep::take(ByteView stimulus, const sim::QuantumReport& report) {
  const auto made_more = [&](std::size_t cycle) {
    monitor_.latency().made(expectation_.made_items(), time_of_ps(cycle));
  };
  if (model_runs_) monitor_.expect(expectation_.play(stimulus, report.dropped_cycles, made_more));
  for (std::size_t i = 0; i < report.host_frame_fates.size(); ++i) {
    monitor_.observe(host_frames_.at(i), report.host_frame_fates[i]);
  }
  host_frames_.clear();
  for (const sim::Departure& departure : report.departures)
    host_.maybe_put_malformed(monitor_.observe(departure));
  for (const Bytes& frame : report.arrivals) host_.put_frame(frame);
  for (const Bytes& answer : host_.advance_to(now_ps())) post(uplink_.answer(answer));
}

void Lockstep::queue_arp_request(std::size_t copies) {
  if (monitor_.owes_arp_reply()) return;
  for (; copies > 0; --copies) post(uplink_.arp_request());
}

std::vector<Check> Lockstep::checks() const {
  std::vector<Check> checks = BoardSession::checks();
  for (Check& check : monitor_.checks()) checks.push_back(std::move(check));
  return checks;
}

}  // namespace daqloop::testbench

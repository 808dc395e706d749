#include "daqloop/testbench/loop/lockstep.hpp"

#include "daqloop/testbench/loop/parameters.hpp"

namespace daqloop::testbench {
namespace {

// About one jumbo frame, so that the host's answers wait little longer than on a real link.
constexpr std::uint64_t kQuantumPs = 10'000'000;

// Time that frames spend on the link, there and back, is not the board's fault.
std::uint64_t stall_limit_ps(const Parameters& parameters) {
  const sim::LinkSettings link = link_settings(parameters);
  return parameters.integer("run.stall_limit_cycles") * sim::kNetworkPeriodPs +
         2 * (link.latency_ps + link.reordering_ps + link.pause_ps);
}

}  // namespace

Lockstep::Lockstep(const Parameters& parameters, const std::filesystem::path& board_library,
                   const std::filesystem::path& capture, Bench& bench, FrameBook& frames,
                   HostEnd& host)
    : quantum_cycles_(std::max<std::uint64_t>(1, kQuantumPs / bench.board.stimulus_period_ps)),
      stall_limit_ps_(stall_limit_ps(parameters)),
      uplink_(bench.receiver.layout, board_station(parameters),
              parameters.integer("link.impostors_per_end")),
      simulator_({.board_library = board_library.string(),
                  .seed = parameters.integer_as<std::uint64_t>("run.seed"),
                  .stimulus_period_ps = bench.board.stimulus_period_ps,
                  .stimulus_cycle_bytes = bench.source->cycle_bytes(),
                  .link = link_settings(parameters)}),
      expectation_(*bench.model, bench.source->cycle_bytes(), frames),
      monitor_(*bench.model, frames, board_station(parameters),
               bench.board.resend_cycles * sim::kNetworkPeriodPs),
      host_(host) {
  if (!capture.empty()) capture_.emplace(capture_file_.emplace(capture).temporary_path());
}

sim::Quantum Lockstep::next_quantum(ByteView stimulus) {
  sim::Quantum quantum{.stimulus_cycles = quantum_cycles_,
                       .stimulus = {stimulus.begin(), stimulus.end()},
                       .accesses = std::exchange(accesses_, {})};
  for (const HostFrame& frame : host_frames_) {
    quantum.host_frames.push_back(frame.bytes);
    if (capture_) capture_->write(now_ps_ / 1000, frame.bytes);
  }
  return quantum;
}

void Lockstep::step(ByteView stimulus) {
  const sim::QuantumReport report = simulator_.run(next_quantum(stimulus));
  const std::uint64_t progress_before = monitor_.progress();
  assertions_.agree(report.now_ps / sim::kNetworkPeriodPs - now_ps_ / sim::kNetworkPeriodPs);
  for (const std::string& fault : report.faults) assertions_.differ("{}", fault);
  now_ps_ = report.now_ps;
  board_cpu_s_ = report.cpu_s;

  monitor_.expect(expectation_.play(stimulus, report.dropped_cycles));
  take_replies(report.replies);
  take_frames(report);
  if (assertions_.failed() || registers_.failed() || monitor_.failed()) {
    throw CutShort{"stopped at the first fault at the board's pins"};
  }
  if (monitor_.progress() != progress_before) last_progress_ps_ = now_ps_;
  if (report.link_busy || !report.departures.empty() || !report.arrivals.empty() ||
      !report.host_frame_fates.empty()) {
    last_traffic_ps_ = now_ps_;
  }
}

void Lockstep::take_replies(const std::vector<sim::RegisterAccess>& replies) {
  for (const sim::RegisterAccess& reply : replies) {
    const Due due = due_.at(0);
    due_.pop_front();
    registers_.expect(reply.refused == due.refusal, "the board {} a {} of register {:#05x}",
                      reply.refused ? "refused" : "should have refused",
                      reply.is_write ? "write" : "read", reply.address);
    if (reply.is_write) continue;
    read_values_[reply.address] = reply.value;
    if (due.value) {
      registers_.expect(reply.value == *due.value, "register {:#05x} reads {:#x}, expected {:#x}",
                        reply.address, reply.value, *due.value);
    }
  }
}

void Lockstep::take_frames(const sim::QuantumReport& report) {
  for (std::size_t i = 0; i < report.host_frame_fates.size(); ++i) {
    monitor_.observe(host_frames_.at(i), report.host_frame_fates[i]);
  }
  host_frames_.clear();
  for (const sim::Departure& departure : report.departures) {
    if (capture_) capture_->write(std::min(departure.end_ps, now_ps_) / 1000, departure.frame);
    host_.maybe_put_malformed(monitor_.observe(departure));
  }
  for (const Bytes& frame : report.arrivals) host_.put_frame(frame);
  for (const Bytes& answer : host_.advance_to(now_ps_))
    host_frames_.push_back(uplink_.answer(answer));
}

void Lockstep::queue_arp_request() {
  if (!monitor_.owes_arp_reply()) host_frames_.push_back(uplink_.arp_request());
}

void Lockstep::watch(std::string_view awaited) {
  if (now_ps_ - last_progress_ps_ <= stall_limit_ps_) return;
  throw CutShort{fmt::format("cycle {}: no progress for {} cycles, waiting for {}",
                             now_ps_ / sim::kNetworkPeriodPs,
                             stall_limit_ps_ / sim::kNetworkPeriodPs, awaited)};
}

void Lockstep::watch_data() {
  if (!monitor_.awaits_data()) last_progress_ps_ = now_ps_;
  watch("the next datagram");
}

void Lockstep::step_until(const std::function<bool()>& done, std::string_view awaited) {
  last_progress_ps_ = now_ps_;
  while (!done()) {
    step();
    watch(awaited);
  }
}

void Lockstep::queue(const sim::RegisterAccess& access) {
  accesses_.push_back(access);
  due_.push_back({.refusal = access.refused});
  if (access.is_write && !access.refused) queue_expected(access.address, access.value);
}

void Lockstep::queue_expected(std::uint32_t address, std::uint32_t value) {
  accesses_.push_back({.address = address});
  due_.push_back({.value = value});
}

std::uint32_t Lockstep::read(std::uint32_t address) {
  queue({.address = address});
  const std::uint64_t started_ps = now_ps_;
  while (!due_.empty()) {
    step();
    if (now_ps_ - started_ps > stall_limit_ps_) {
      throw CutShort{fmt::format("no answer on AXI4-Lite, up to register {:#05x}", address)};
    }
  }
  return last_read(address);
}

std::uint32_t Lockstep::last_read(std::uint32_t address) const {
  const auto found = read_values_.find(address);
  return found == read_values_.end() ? 0 : found->second;
}

std::vector<Check> Lockstep::checks() const {
  std::vector<Check> checks{assertions_.check(), registers_.check()};
  for (Check& check : monitor_.checks()) checks.push_back(std::move(check));
  return checks;
}

void Lockstep::close_capture() {
  if (!capture_ || !capture_file_) return;
  capture_->flush();
  capture_.reset();
  capture_file_->commit();
}

}  // namespace daqloop::testbench

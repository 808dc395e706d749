#include "daqloop/testbench/loop/session.hpp"

#include <cmath>
#include <cstdio>
#include <utility>

#include "daqloop/core/error.hpp"
#include "daqloop/sim/wrong_port.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/registers.hpp"
#include "daqloop/testbench/loop/resets.hpp"
#include "daqloop/testbench/replay/probe.hpp"

namespace daqloop::testbench {
namespace {

// Time that frames spend on the link, there and back, is not the board's fault.
std::uint64_t stall_limit_ps(const Parameters& parameters) {
  const sim::LinkSettings link = link_settings(parameters);
  return parameters.integer("run.stall_limit_cycles") * sim::kNetworkPeriodPs +
         2 * (link.latency_ps + link.reordering_ps + link.pause_ps);
}

sim::PlatformSetup adjusted(sim::PlatformSetup setup, const Parameters& parameters,
                            std::size_t board) {
  setup.stimulus_period_ps = std::max<std::uint64_t>(
      2, std::llround(static_cast<double>(setup.stimulus_period_ps) /
                      (1 + parameters.number("board.clock_offset_percent") / 100)));
  const ProbeSettings& probe = Probe::current().settings;
  setup.power_up = probe.power_up;
  setup.mutant = probe.mutant;
  const bool traces_all = probe.only_board < 0;
  if (!probe.waveform_file.empty() && (traces_all || std::cmp_equal(probe.only_board, board))) {
    setup.waveform = {waveform_of_board(probe.waveform_file, traces_all ? board : 0),
                      probe.first_cycle, probe.last_cycle};
  }
  return setup;
}

std::unique_ptr<sim::Simulator> simulator_for(const sim::PlatformSetup& setup, std::size_t board) {
  std::unique_ptr<sim::Simulator> kept =
      Resets::current() != nullptr ? Resets::current()->take(board) : nullptr;
  return kept ? std::move(kept) : std::make_unique<sim::Simulator>(setup);
}

// Of every size, so that some lie within any register's range.
std::uint32_t random_word(Random& random) {
  const auto word = static_cast<std::uint32_t>(random.bits());
  return word >> random.below(32);
}

}  // namespace

WireCapture::WireCapture(const std::filesystem::path& path) {
  if (!path.empty()) writer_.emplace(file_.emplace(path).temporary_path());
}

void WireCapture::write(std::uint64_t time_ps, ByteView frame) {
  if (writer_ && time_ps / sim::kNetworkPeriodPs >= Probe::current().settings.capture_from_cycle)
    writer_->write(time_ps / 1000, frame);
}

void WireCapture::close() {
  if (!writer_ || !file_) return;
  writer_->flush();
  writer_.reset();
  file_->commit();
}

BoardSession::BoardSession(const Parameters& parameters, const sim::PlatformSetup& setup,
                           WireCapture& capture)
    : board_(Probe::current().boards++),
      setup_(adjusted(setup, parameters, board_)),
      quantum_cycles_(std::max<std::uint64_t>(1, kQuantumPs / setup_.stimulus_period_ps)),
      stall_limit_ps_(stall_limit_ps(parameters)),
      simulator_(simulator_for(setup_, board_)),
      random_accesses_(parameters.integer("board.random_accesses")),
      random_(setup.seed, "register accesses"),
      capture_(capture) {
  now_ps_ = last_traffic_ps_ = last_progress_ps_ = simulator_->now_ps();
}

BoardSession::~BoardSession() {
  Resets* resets = Resets::current();
  try {
    if (resets == nullptr) {
      end_board(*simulator_);
    } else if (resets->is_cutting_off()) {
      resets->reset(board_, std::move(simulator_), setup_,
                    {quantum_cycles_, std::move(stimulus_at_reset_), {}, std::move(outbox_)},
                    due_.size() - accesses_.size());
    } else {
      resets->keep(board_, std::move(simulator_));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "daqloop: a board did not end well: %s\n", error.what());
  }
}

bool BoardSession::follows_a_run() {
  return Resets::current() != nullptr && Resets::current()->follows_a_run();
}

void BoardSession::fail(std::string cause, std::optional<std::uint64_t> stalled_since_ps) {
  Probe::Stop stop{board_, cycle()};
  if (stalled_since_ps) stop.stalled_since_cycle = *stalled_since_ps / sim::kNetworkPeriodPs;
  Probe::current().stop = stop;
  throw CutShort{std::move(cause)};
}

void BoardSession::start(const BoardPlan& plan, const std::vector<LinkEnds>& links) {
  using namespace registers;
  if (const std::uint32_t id = read(kId); id != kIdValue) {
    fail(fmt::format("register ID reads {:#x}, expected {:#x}", id, kIdValue));
  }
  if (follows_a_run()) {
    post({.address = kStatus}, {.value = 0, .when = " between two runs"});
  } else {
    expect_reset_values(plan, static_cast<std::uint32_t>(links.size()));
  }
  std::vector<std::uint32_t> settings;
  settings.reserve(8 * links.size() + plan.setup.size());
  for (std::uint32_t word = 0; word < 8 * links.size(); ++word)
    settings.push_back(word / 8 * kLinkStride + kLocalStation + word % 8 * 4);
  for (const auto [address, value] : plan.setup) settings.push_back(address);
  write_at_random(std::move(settings));
  for (std::uint32_t link = 0; link < links.size(); ++link) {
    for (const auto& [offset, station] : {std::pair{kLocalStation, links[link].board},
                                          std::pair{kRemoteStation, links[link].host}}) {
      const std::uint32_t base = link * kLinkStride + offset;
      write(base, station.mac >> 32);
      write(base + 4, station.mac);
      write(base + 8, station.ip);
      write(base + 12, station.port);
    }
  }
  for (const auto [address, value] : plan.setup) write(address, value);
  const auto refuse = [&](std::uint32_t address, std::uint32_t value) {
    queue({.address = address, .value = value, .is_write = true, .refused = true});
  };
  refuse(kId, 0);
  queue({.address = kUnused, .refused = true});
  for (const auto [address, value] : plan.out_of_range) refuse(address, value);
  has_started_ = true;
  write(kControl, 1);
  // Settings are locked during a run. If one of these took, the datagrams would show it too.
  for (std::uint32_t link = 0; link < links.size(); ++link)
    refuse(link * kLinkStride + kRemoteStation + 12, 1);
  for (const auto [address, value] : plan.setup) refuse(address, value);
  step_until([&] { return (read(kStatus) & 1) != 0; }, "STATUS to show the run");
}

void BoardSession::expect_reset_values(const BoardPlan& plan, std::uint32_t links) {
  using namespace registers;
  std::vector<RegisterWrite> values = {{kControl, 0}, {kStatus, 0}};
  if (plan.resend_cycles != 0) values.push_back({kResendCycles, kDefaultResendCycles});
  for (std::uint32_t base = 0; base < links * kLinkStride; base += kLinkStride) {
    for (std::uint32_t word = 0; word < 8; ++word)
      values.push_back({base + kLocalStation + 4 * word, 0});
    for (std::uint32_t address = kTxDatagrams; address <= kArpReplies; address += 4)
      values.push_back({base + address, 0});
  }
  values.insert(values.end(), plan.after_reset.begin(), plan.after_reset.end());
  for (const auto [address, value] : values)
    post({.address = address}, {.value = value, .when = " straight after a reset"});
}

// Whatever the ranges are, a write that is taken reads back, and one that is refused changes
// nothing.
void BoardSession::write_at_random(std::vector<std::uint32_t> addresses) {
  constexpr std::uint32_t kVersion = 0x004;  // It must answer; its value is the firmware's own.
  for (std::int64_t round = 0; round < random_accesses_; ++round) {
    for (std::size_t left = addresses.size(); left > 0; --left) {
      std::swap(addresses[left - 1], addresses[random_.below(left)]);
      const std::uint32_t address = addresses[left - 1];
      post({.address = address}, {});
      post({.address = address, .value = random_word(random_), .is_write = true},
           {.refusal = std::nullopt});
      post({.address = address}, {.is_last_value = true, .when = " after a random write"});
    }
    if (round == 0) queue({.address = kVersion});
    if (round % 2 == 1)
      (void)read(registers::kId);  // So that the queue stays within the stall limit.
  }
}

// No read may disturb a run, and no write but to CONTROL may be taken.
void BoardSession::access_at_random() {
  for (std::int64_t i = 0; i < random_accesses_; ++i) {
    const auto address =
        static_cast<std::uint32_t>(4 * random_.below(random_.chance(0.9) ? 0x100 : 0x400));
    if (address == registers::kControl || random_.chance(0.5)) {
      post({.address = address}, {.refusal = std::nullopt});
    } else {
      post({.address = address, .value = random_word(random_), .is_write = true},
           {.refusal = true});
    }
  }
}

// The first board decides for all. If the stimulus ends too soon, the reset comes then.
void BoardSession::await_reset(ByteView stimulus) {
  Resets* resets = Resets::current();
  const std::optional<std::uint64_t> delay_ps =
      resets != nullptr ? resets->delay_ps() : std::nullopt;
  if (!delay_ps || board_ != 0 || progress() == 0) return;
  if (!first_progress_ps_) first_progress_ps_ = now_ps_;
  if (!stimulus.empty() && now_ps_ + kQuantumPs - *first_progress_ps_ < *delay_ps) return;
  stimulus_at_reset_.assign(stimulus.begin(), stimulus.end());
  resets->cut_off();
}

void BoardSession::step(ByteView stimulus) {
  await_reset(stimulus);
  if (is_running_ && !stimulus.empty()) access_at_random();
  for (const sim::LinkFrame& frame : outbox_) capture_.write(now_ps_, frame.bytes);
  const sim::QuantumReport report = simulator_->run({.stimulus_cycles = quantum_cycles_,
                                                     .stimulus = {stimulus.begin(), stimulus.end()},
                                                     .accesses = std::exchange(accesses_, {}),
                                                     .host_frames = std::exchange(outbox_, {})});
  if (!report.faults.empty() && report.faults[0].starts_with(sim::kWrongPort))
    throw InputError("{}", report.faults[0]);
  const std::uint64_t progress_before = progress();
  assertions_.agree(report.now_ps / sim::kNetworkPeriodPs - now_ps_ / sim::kNetworkPeriodPs);
  for (const std::string& fault : report.faults) assertions_.differ("{}", fault);
  now_ps_ = report.now_ps;
  board_cpu_s_ = report.cpu_s;
  for (const sim::Departure& departure : report.departures)
    capture_.write(std::min(departure.end_ps, now_ps_), departure.frame);

  take_replies(report.replies);
  take(stimulus, report);
  if (assertions_.failed() || registers_.failed() || wire_failed()) {
    fail("stopped at the first fault at the board's pins");
  }
  if (cycle() > Probe::current().settings.give_up_cycle) throw CutShort{"no fault came in time"};
  if (progress() != progress_before) last_progress_ps_ = now_ps_;
  if (report.link_busy || !report.departures.empty() || !report.arrivals.empty() ||
      !report.host_frame_fates.empty()) {
    last_traffic_ps_ = now_ps_;
  }
}

void BoardSession::take_replies(const std::vector<sim::RegisterAccess>& replies) {
  for (const sim::RegisterAccess& reply : replies) {
    const Due due = due_.at(0);
    due_.pop_front();
    registers_.expect(reply.refused == due.refusal.value_or(reply.refused),
                      "by cycle {}: the board {} a {} of register {:#05x}", cycle(),
                      reply.refused ? "refused" : "should have refused",
                      reply.is_write ? "write" : "read", reply.address);
    const std::optional<std::uint32_t> value =
        due.is_last_value ? last_read(reply.address) : due.value;
    if (!reply.is_write || (!due.refusal && !reply.refused))
      read_values_[reply.address] = reply.value;
    if (value) {
      registers_.expect(reply.value == *value,
                        "by cycle {}: register {:#05x} reads {:#x}{}, expected {:#x}", cycle(),
                        reply.address, reply.value, due.when, *value);
    }
  }
}

void BoardSession::watch(std::string_view awaited) {
  if (now_ps_ - last_progress_ps_ <= stall_limit_ps_) return;
  fail(fmt::format("cycle {}: no progress for {} cycles, waiting for {}", cycle(),
                   stall_limit_ps_ / sim::kNetworkPeriodPs, awaited),
       last_progress_ps_);
}

void BoardSession::watch_data() {
  if (!awaits_data()) last_progress_ps_ = now_ps_;
  if (now_ps_ - last_progress_ps_ > stall_limit_ps_) watch(awaited_data());
}

void BoardSession::drain() {
  last_progress_ps_ = now_ps_;
  while (awaits_data()) {
    step();
    watch_data();
  }
}

void BoardSession::step_until(const std::function<bool()>& done, std::string_view awaited) {
  last_progress_ps_ = now_ps_;
  while (!done()) {
    step();
    watch(awaited);
  }
}

void BoardSession::post(const sim::RegisterAccess& access, const Due& due) {
  accesses_.push_back(access);
  due_.push_back(due);
}

void BoardSession::queue(const sim::RegisterAccess& access) {
  post(access, {.refusal = access.refused});
  if (has_started_ && access.is_write && access.address == registers::kControl)
    is_running_ = (access.value & 1) != 0;
  if (access.is_write && !access.refused) queue_expected(access.address, access.value);
}

void BoardSession::write(std::uint32_t address, std::uint64_t value) {
  queue({.address = address, .value = static_cast<std::uint32_t>(value), .is_write = true});
}

void BoardSession::queue_expected(std::uint32_t address, std::uint32_t value) {
  post({.address = address}, {.value = value});
}

std::uint32_t BoardSession::read(std::uint32_t address) {
  queue({.address = address});
  const std::uint64_t started_ps = now_ps_;
  while (!due_.empty()) {
    step();
    if (now_ps_ - started_ps > stall_limit_ps_) {
      fail(fmt::format("no answer on AXI4-Lite, up to register {:#05x}", address), started_ps);
    }
  }
  return last_read(address);
}

std::uint32_t BoardSession::last_read(std::uint32_t address) const {
  const auto found = read_values_.find(address);
  return found == read_values_.end() ? 0 : found->second;
}

std::vector<Check> BoardSession::checks() const {
  return {assertions_.check(), registers_.check()};
}

Comparison network_rules() {
  return {"ethernet_ip_udp", CheckKind::protocol,
          "each frame has the right addresses, lengths, checksums and FCS"};
}

Comparison board_counter_comparison() {
  return {"board_counters", CheckKind::accounting,
          "the board's counters equal what was seen at its pins"};
}

void note_throughput(const Throughput& seen, const Parameters& parameters, Findings& findings) {
  if (const double minimum = parameters.number("check.minimum_payload_gbps"); minimum > 0) {
    findings.checks.push_back(
        {"payload_rate", CheckKind::throughput, seen.datagrams, seen.payload_gbps, minimum,
         "data on the wire, without headers, in Gbit/s of simulated time", Check::Bound::at_least});
  }
  const auto time_ps = static_cast<double>(seen.simulated_ps);
  findings.metrics["payload_gbps"] = seen.payload_gbps;
  findings.metrics["fifo_high_water_entries"] = seen.high_water_entries;
  findings.metrics["simulated_time_s"] = time_ps * 1e-12;
  findings.metrics["board_cycles_per_cpu_s"] = time_ps / sim::kNetworkPeriodPs / seen.board_cpu_s;
}

void add_checks(std::vector<Check> checks, const std::optional<std::string>& cut_short,
                Findings& findings) {
  for (Check& check : checks) {
    if (!cut_short || check.compared > 0) findings.checks.push_back(std::move(check));
  }
  if (cut_short) findings.checks.push_back(unfinished_check(*cut_short));
}

}  // namespace daqloop::testbench

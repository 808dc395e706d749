#include "daqloop/testbench/live/sender.hpp"

#include <algorithm>
#include <thread>

#include "daqloop/testbench/interruptions.hpp"

namespace daqloop::testbench {
namespace {

using namespace std::chrono_literals;
using Clock = Meter::Clock;

// A third of a socket's default buffer, in which a small datagram takes a kilobyte too.
constexpr std::size_t kMostUnsettledBytes = 70'000;
constexpr std::size_t kOverheadBytes = 1024;

host::Endpoint local_end(const host::Endpoint& target) {
  return target.address.starts_with("127.") ? host::Endpoint{} : host::Endpoint{"0.0.0.0"};
}

}  // namespace

Sender::Sender(std::vector<host::Endpoint> targets, double wait_s)
    : wait_s_(wait_s), data_(local_end(targets.at(0))), control_(local_end(targets.at(0))) {
  for (host::Endpoint& endpoint : targets) targets_.push_back({std::move(endpoint)});
}

void Sender::begin(std::optional<double> rate_gbps, bool lockstep) {
  rate_gbps_ = rate_gbps;
  lockstep_ = lockstep;
  sent_ = {.set_rate_bps = static_cast<std::uint64_t>(1e9 * rate_gbps.value_or(0))};
  started_ = due_ = Clock::now();
}

void Sender::send(std::size_t port, ByteView payload) {
  stop_if_interrupted();
  Target& target = targets_[port % targets_.size()];
  pace();
  data_.send(target.endpoint, payload);
  ++sent_.datagrams;
  sent_.bytes += payload.size();
  if (rate_gbps_) due_ += clock_time(8e-9 * static_cast<double>(payload.size()) / *rate_gbps_);
  target.unsettled_bytes += payload.size() + kOverheadBytes;
  if (lockstep_ && target.unsettled_bytes >= kMostUnsettledBytes) settle(target);
}

void Sender::pace() {
  if (!rate_gbps_) return;
  // Making up for a long stall would be a burst far above the set rate.
  due_ = std::max(due_, Clock::now() - 1ms);
  // A shorter sleep takes this long anyway.
  while (due_ - Clock::now() > 100us) {
    stop_if_interrupted();
    std::this_thread::sleep_until(std::min(due_, Clock::now() + 100ms));
  }
}

Control Sender::sent() const {
  Control sent = sent_;
  sent.duration_ns = std::chrono::nanoseconds(std::max(Clock::now(), due_) - started_).count();
  return sent;
}

void Sender::settle() {
  for (Target& target : targets_) settle(target);
}

void Sender::settle(Target& target) {
  ask(target, {.kind = Control::probe});
  target.unsettled_bytes = 0;
}

Control Sender::report(Control::Kind kind) {
  Control question = sent();
  question.kind = kind;
  settle();
  return ask(targets_[0], question);
}

void Sender::finish() {
  Control question = sent();
  question.kind = Control::finish;
  settle();
  try_asking(targets_[0], question, 2);
}

std::optional<Control> Sender::try_asking(const Target& target, Control question, double wait_s) {
  question.number = ++questions_;
  const Clock::time_point deadline = Clock::now() + clock_time(wait_s);
  for (auto patience = 20ms; Clock::now() < deadline; patience = std::min(2 * patience, 1000ms)) {
    stop_if_interrupted();
    control_.send(target.endpoint, question.encode());
    while (const std::optional<Bytes> payload = control_.receive(patience)) {
      const std::optional<Control> reply = Control::decode(*payload);
      if (reply && reply->kind == Control::answer && reply->number == question.number) return reply;
    }
  }
  return std::nullopt;
}

Control Sender::ask(const Target& target, const Control& question) {
  if (const std::optional<Control> reply = try_asking(target, question, wait_s_)) return *reply;
  throw MachineError(
      "no answer from {}:{} in {:g} s: --lockstep and --ramp need `daqloop receive` there",
      target.endpoint.address, target.endpoint.port, wait_s_);
}

}  // namespace daqloop::testbench

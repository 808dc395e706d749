#include "daqloop/testbench/live/reception.hpp"

#include "daqloop/testbench/interruptions.hpp"

namespace daqloop::testbench {

using Clock = Meter::Clock;

Reception::Ending Reception::run(Station& station, const Limits& limits, const OnStep& on_step) {
  const Ending ending = poll(station, limits, on_step);
  // The frames that a stop cuts off are no loss.
  if (ending.cause != Ending::Cause::enough_frames) station.close_frames();
  show(station.counts());
  pinning_.confine();
  return ending;
}

Reception::Ending Reception::poll(Station& station, const Limits& limits, const OnStep& on_step) {
  constexpr std::chrono::milliseconds kLongestWait{50};
  Clock::time_point last_data = Clock::now();
  StreamCounts before;
  while (!Interruptions::has_come()) {
    // Before the poll, so that a stall of this process never passes for silence on the network.
    const Clock::time_point now = Clock::now();
    const host::Transport::Batch batch = station.poll(kLongestWait);
    const StreamCounts counts = station.counts();
    if (limits.frames && counts.frames >= *limits.frames) return {Ending::Cause::enough_frames};
    if (batch.ended) return {Ending::Cause::silence};
    for (const Intake::Question& question : intake_.questions()) {
      if (!take(question, on_step)) return {Ending::Cause::question, question.control};
    }

    // Neither other traffic nor a resent end of frame keeps it waiting.
    const std::optional<double> patience_s = counts.data == 0 ? limits.wait_s : limits.idle_s;
    if (counts.data != before.data || !intake_.questions().empty()) {
      last_data = Clock::now();
    } else if (patience_s && now - last_data > clock_time(*patience_s)) {
      return {Ending::Cause::silence};
    }
    if (counts.frames > 0 && (before.frames == 0 || meter_.is_due(now))) pinning_.spread();
    if (meter_.is_due(now)) show(counts);
    before = counts;
  }
  return {Ending::Cause::interruption};
}

bool Reception::take(const Intake::Question& question, const OnStep& on_step) {
  const Control& asked = question.control;
  if (asked.kind == Control::probe) {
    answer(question, 0);
  } else if (last_answer_.kind == Control::answer && asked.number <= last_answer_.number) {
    intake_.reply(question.index, last_answer_.encode());
  } else if (asked.kind == Control::step && on_step) {
    answer(question,
           on_step(asked, std::chrono::duration<double>(Clock::now() - step_started_).count()));
  } else if (asked.kind == Control::finish || asked.kind == Control::ramp) {
    open_question_ = question;
    return false;
  }
  return true;
}

void Reception::answer(const Intake::Question& question, std::uint64_t lost) {
  const Control reply{
      .kind = Control::answer, .number = question.control.number, .datagrams = lost};
  if (question.control.kind != Control::probe) {
    last_answer_ = reply;
    step_started_ = Clock::now();
  }
  intake_.reply(question.index, reply.encode());
}

void Reception::show(const StreamCounts& counts) {
  meter_.show({intake_.payload_bytes(), intake_.datagrams(), counts.frames,
               counts.lost + counts.discarded, counts.incomplete_frames, intake_.overflows()});
}

}  // namespace daqloop::testbench

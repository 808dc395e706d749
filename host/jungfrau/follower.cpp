#include "daqloop/host/jungfrau/follower.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace daqloop::host::jungfrau {
namespace {

constexpr std::size_t kDatagramsForAVote = 3;
constexpr std::int64_t kFramesBeforeAVote =
    2;  // Ports that have not voted by then are passed over.
constexpr std::int64_t kLateBeforeStartFrames = 2;
constexpr std::size_t kLeastHistoryFrames = 256;

bool is_between(std::uint64_t number, std::uint64_t first, std::uint64_t last) {
  return number - first <= last - first;
}

bool is_near(std::uint64_t number, std::uint64_t other, std::int64_t frames) {
  return is_between(number, other - frames, other + frames);
}

}  // namespace

Follower::Follower(const ReceiverSettings& settings, OpenFrames& frames, ReceiverCounters& counters)
    : frames_(frames),
      counters_(counters),
      span_frames_(std::max<std::int64_t>(2, static_cast<std::int64_t>(settings.open_frames))),
      packets_(settings.detector.modules() * kPackets),
      first_is_known_(settings.first_frame.has_value()),
      ports_(settings.detector.modules() * settings.detector.links),
      seen_(std::bit_ceil(std::max(kLeastHistoryFrames, 2 * settings.open_frames))) {
  if (settings.first_frame) start_at(*settings.first_frame);
}

void Follower::accept(const Datagram& datagram) {
  // A port that repeats its numbers is also repeating those that were lost the first time.
  const Port& port = ports_[datagram.port];
  const std::uint64_t number = datagram.frame.number;
  const bool repeats = port.reached && frames_after(*port.reached, number) <= 0 &&
                       frames_after(*port.reached, port.claim.number) <= 0 &&
                       votes_for(port, number) && is_near(number, port.claim.number, 1);
  if (repeats || !take(datagram, limit_)) hold(datagram);
  keep_pace();
}

void Follower::settle() {
  const Port* claimant = strongest_claimant();
  if (claimant == nullptr) return;
  const std::uint64_t number = claimant->claim.number;
  const auto against = std::ranges::count_if(
      ports_, [&](const Port& port) { return is_live(port) && !votes_for(port, number); });
  // Half of the ports may go on from where the others fell silent, but not jump.
  const bool goes_on =
      is_near(number, frames_.newest(), span_frames_) && holds_frame(frames_.newest() + 1);
  if (std::cmp_greater(votes(number) + (goes_on ? 1 : 0), against)) follow(number);
  keep_pace();
}

void Follower::close_reached() {
  std::vector<std::int64_t> lags;
  for (const Port& port : ports_) {
    if (port.reached && is_live(port))
      lags.push_back(frames_after(*port.reached, frames_.newest()));
  }
  std::ranges::sort(lags);
  frames_.close_up_to(frames_.newest() - (lags.empty() ? 0 : lags[(lags.size() - 1) / 2]));
}

void Follower::finish(std::optional<std::uint64_t> last_frame) {
  settle();
  for (const Port& port : ports_) {  // A run too short for any vote.
    if (!start_ && !port.held.empty()) follow(port.held.back().datagram.frame.number);
  }
  if (!start_) return;
  // After a restart, the caller's last frame may be any distance away.
  const bool unbroken = first_is_known_ && counters_.restarts == 0;
  const std::int64_t rest = last_frame ? frames_after(frames_.newest(), *last_frame) : 0;
  if (rest > 0 && (unbroken || rest <= kLongestGapFrames)) {
    const std::uint64_t last = frames_.newest() + rest;
    take_held(frames_.newest() - span_frames_, last);
    frames_.reach(last);
  }
  while (!last_frame && holds_frame(frames_.newest() + 1)) {
    take_held(frames_.newest() + 1, frames_.newest() + 1);
  }
  take_held(frames_.newest() - span_frames_, frames_.newest());
  for (Port& port : ports_) {
    for (const Held& held : std::exchange(port.held, {})) dismiss(held.datagram);
    port.claim = {};
  }
  held_ = 0;
  frames_.close_up_to(frames_.newest());
  a_port_moved_ = true;
  keep_pace();
}

Follower::Standing Follower::standing(const Datagram& datagram, std::uint64_t limit) const {
  const std::uint64_t number = datagram.frame.number;
  if (!start_ || !is_between(number, frames_.newest() - (seen_.size() - 1), limit) ||
      frames_after(*start_, number) < -kLateBeforeStartFrames) {
    return Standing::out_of_step;
  }
  const Seen& seen = seen_[number % seen_.size()];
  if (seen.number != number || seen.fingerprints[datagram.packet] == 0) return Standing::fresh;
  return seen.fingerprints[datagram.packet] == datagram.fingerprint ? Standing::duplicate
                                                                    : Standing::out_of_step;
}

bool Follower::is_live(const Port& port) const {
  return port.reached && frames_after(*port.reached, frames_.newest()) < span_frames_;
}

bool Follower::votes_for(const Port& port, std::uint64_t number) const {
  return port.claim.datagrams >= kDatagramsForAVote && !port.held.empty() &&
         is_near(port.claim.number, number, span_frames_);
}

std::size_t Follower::votes(std::uint64_t number) const {
  return std::ranges::count_if(ports_, [&](const Port& port) { return votes_for(port, number); });
}

const Follower::Port* Follower::strongest_claimant() const {
  const Port* strongest = nullptr;
  std::size_t most = 0;
  for (const Port& port : ports_) {
    if (!votes_for(port, port.claim.number)) continue;
    if (const std::size_t count = votes(port.claim.number); count > most) {
      most = count;
      strongest = &port;
    }
  }
  return strongest;
}

bool Follower::is_unanimous(std::uint64_t number) const {
  const bool any_live =
      std::ranges::any_of(ports_, [&](const Port& port) { return is_live(port); });
  return std::ranges::all_of(ports_, [&](const Port& port) {
    return votes_for(port, number) || (any_live && !is_live(port));
  });
}

bool Follower::outvotes(const Claim& claim) const {
  const auto against = std::ranges::count_if(ports_, [&](const Port& port) {
    return port.progress > claim.since_progress && !votes_for(port, claim.number);
  });
  const Port* rival = strongest_claimant();
  return std::cmp_greater(votes(claim.number), against) && rival != nullptr &&
         votes(claim.number) >= votes(rival->claim.number);
}

bool Follower::holds_frame(std::uint64_t number) const {
  return std::ranges::any_of(ports_, [&](const Port& port) {
    return std::ranges::any_of(
        port.held, [&](const Held& held) { return held.datagram.frame.number == number; });
  });
}

bool Follower::take(const Datagram& datagram, std::uint64_t limit) {
  const Standing found = standing(datagram, limit);
  if (found == Standing::duplicate && !datagram.body.empty()) ++counters_.duplicates;
  if (found != Standing::fresh) return found == Standing::duplicate;

  const std::uint64_t number = datagram.frame.number;
  Seen& seen = seen_[number % seen_.size()];
  if (std::exchange(seen.number, number) != number) seen.fingerprints.assign(packets_, 0);
  seen.fingerprints[datagram.packet] = datagram.fingerprint;
  frames_.reach(number);
  frames_.add(datagram);

  if (frames_after(number, frames_.newest()) >= span_frames_) return true;  // It has no say.
  Port& port = ports_[datagram.port];
  port.progress = ++progress_;
  port.claim = {};
  if (!port.reached || frames_after(*port.reached, number) > 0) {
    port.reached = number;
    a_port_moved_ = true;
  }
  return true;
}

void Follower::hold(const Datagram& datagram) {
  Port& port = ports_[datagram.port];
  Claim& claim = port.claim;
  const std::uint64_t number = datagram.frame.number;
  if (port.held.empty() || claim.datagrams == 0 || !is_near(number, claim.number, span_frames_)) {
    claim = {.since_number = number, .since_progress = progress_};
  }
  claim.number = number;
  // One stray does not make a vote by coming three times.
  const auto recent = static_cast<std::ptrdiff_t>(std::min(claim.datagrams, port.held.size()));
  if (claim.datagrams < kDatagramsForAVote &&
      std::none_of(port.held.end() - recent, port.held.end(), [&](const Held& held) {
        return held.datagram.fingerprint == datagram.fingerprint;
      })) {
    ++claim.datagrams;
  }

  Held& held = port.held.emplace_back(
      Held{datagram, Bytes(datagram.body.begin(), datagram.body.end()), pace_});
  held.datagram.body = held.copy;
  ++doubts_;
  ++held_;
  if (port.held.size() > (span_frames_ + kFramesBeforeAVote) * packets_ / ports_.size()) {
    dismiss(port.held.front().datagram);
    port.held.pop_front();
    --held_;
  }

  if (!votes_for(port, number)) return;
  const bool vote_is_due = frames_after(claim.since_number, number) >= kFramesBeforeAVote;
  if (is_unanimous(number) || (vote_is_due && outvotes(claim))) {
    follow(number);
  } else if (vote_is_due) {
    claim.since_number = number;
    claim.since_progress = progress_;
  }
}

void Follower::dismiss(const Datagram& datagram) {
  if (!datagram.body.empty()) ++counters_.out_of_step;
}

void Follower::follow(std::uint64_t number) {
  const std::int64_t reach = 2 * span_frames_ + kFramesBeforeAVote;
  const bool is_ahead = start_ && frames_after(frames_.newest(), number) > 0;
  std::uint64_t first = number;
  std::uint64_t last = number;
  for (const Port& port : ports_) {
    if (!votes_for(port, number)) continue;
    for (const Held& held : port.held) {
      const std::uint64_t other = held.datagram.frame.number;
      if (!is_near(other, number, reach)) continue;
      if (frames_after(first, other) < 0) first = other;
      if (frames_after(last, other) > 0) last = other;
    }
  }
  if (!is_ahead || frames_after(frames_.newest(), first) > kLongestGapFrames + 1) {
    if (start_) ++counters_.restarts;
    start_at(first);
  }
  take_held(first, last);
}

// In the order of their frames, so that none is closed on datagrams that are already here.
void Follower::take_held(std::uint64_t first, std::uint64_t last) {
  std::vector<Held> due;
  for (Port& port : ports_) {
    for (Held& held : std::exchange(port.held, {})) {
      if (is_between(held.datagram.frame.number, first, last)) {
        due.push_back(std::move(held));
      } else {
        port.held.push_back(std::move(held));
      }
    }
  }
  held_ -= due.size();
  std::ranges::stable_sort(due, {},
                           [&](const Held& held) { return held.datagram.frame.number - first; });
  for (const Held& held : due) {
    const std::uint64_t limit = frames_after(frames_.newest(), last) > 0 ? last : frames_.newest();
    if (!take(held.datagram, limit)) dismiss(held.datagram);
  }
}

// No port may push a frame out of the window while a live one is still sending it.
void Follower::keep_pace() {
  while (std::exchange(a_port_moved_, false)) {
    const std::uint64_t old_limit = limit_;
    pace_ = frames_.newest();
    for (const Port& port : ports_) {
      if (port.reached && is_live(port) && frames_after(pace_, *port.reached) < 0) {
        pace_ = *port.reached;
      }
    }
    limit_ = pace_ + span_frames_ - 1;
    if (held_ == 0 || frames_after(old_limit, limit_) <= 0) continue;
    take_held(old_limit + 1, limit_);
    for (Port& port : ports_) {
      while (!port.held.empty() && !is_near(port.held.front().pace, pace_, span_frames_)) {
        if (!take(port.held.front().datagram, frames_.newest()))
          dismiss(port.held.front().datagram);
        port.held.pop_front();
        --held_;
      }
    }
  }
}

void Follower::start_at(std::uint64_t number) {
  frames_.restart(number);
  start_ = number;
  pace_ = number - 1;
  limit_ = pace_ + span_frames_ - 1;
  for (Seen& seen : seen_) seen.number.reset();
  for (Port& port : ports_) port.reached.reset();
}

}  // namespace daqloop::host::jungfrau

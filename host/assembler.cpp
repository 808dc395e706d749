#include "daqloop/host/assembler.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace daqloop::host {
namespace {

using Standing = SequenceTracker::Standing;

// Two frames hold at least four datagrams, so a restart is followed within two frames.
constexpr std::size_t kSuspectsToFollow = 3;
// A longer gap is reported as a restart, and not frame by frame, so that output stays bounded.
constexpr std::int64_t kLongestOutageFrames = 256;

// Enough of a datagram to tell a duplicate from a reused number, without reading all of it.
std::uint64_t fingerprint(const Header& header, ByteView body) {
  const std::size_t edge_bytes = std::min(body.size(), sizeof(std::uint64_t));
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::memcpy(&first, body.data(), edge_bytes);
  std::memcpy(&last, body.last(edge_bytes).data(), edge_bytes);
  std::uint64_t hash = 0;
  for (const std::uint64_t word : {header.frame, header.offset_bytes, body.size(), first, last}) {
    hash = std::rotl((hash ^ word) * 0x9e37'79b9'7f4a'7c15, 29);
  }
  return hash | 1;
}

}  // namespace

Assembler::Assembler(const HeaderLayout& layout, const AssemblySettings& settings, FrameSink& sink)
    : frame_counter_(layout.frame),
      sequence_counter_(layout.sequence),
      settings_(settings),
      window_(layout.frame, settings.open_frames, settings.timeout, sink, counters_),
      tracker_(layout.sequence) {
  if (settings.start) start_at(settings.start->frame, settings.start->sequence, true);
}

void Assembler::accept(const Header& header, ByteView body, Time now) {
  if (!started_) start_at(header.frame, header.sequence, false);
  if (header.is_end && window_.position(header.frame) < 0 && !continues_suspects(header)) {
    counters_.ends.add(0);  // Resent ends can be of any age, so they say nothing of the stream.
  } else if (is_in_step(header, body) && !is_next_suspect(header)) {
    discard_suspects();
    place(header, body, now);
  } else {
    suspect(header, body, now);
  }
}

void Assembler::finish() {
  discard_suspects();
  window_.close_all();
}

bool Assembler::comes_next(const Header& header) const {
  return !header.is_end && suspects_.empty() && tracker_.lead(header.sequence) == 0 &&
         window_.is_at_frontier(header);
}

AssemblyCounters Assembler::counters() const {
  AssemblyCounters counters = counters_;
  counters.lost_datagrams = tracker_.lost();
  return counters;
}

void Assembler::start_at(std::uint64_t frame, std::uint64_t sequence, bool from_its_start) {
  window_.restart(frame, from_its_start);
  tracker_.restart(sequence);
  started_ = true;
}

bool Assembler::is_in_step(const Header& header, ByteView body) const {
  const auto reach = static_cast<std::int64_t>(settings_.open_frames);
  const std::int64_t position = window_.position(header.frame);
  if (position > window_.size() + reach) return false;
  if (header.is_end) {
    return position >= 0 && tracker_.lead(header.sequence) < SequenceTracker::kHistory;
  }
  switch (tracker_.standing(header.sequence, fingerprint(header, body))) {
    // A closed frame can fill a gap, however late, but cannot carry the sequence on.
    case Standing::fresh: return position >= 0 || tracker_.lead(header.sequence) < 0;
    case Standing::duplicate: return true;
    case Standing::before_start: return position >= 0;
    case Standing::reused:
    case Standing::distant: break;
  }
  return false;
}

void Assembler::place(const Header& header, ByteView body, Time now) {
  if (header.is_end) {
    tracker_.expect_up_to(header.sequence);
  } else {
    const std::uint64_t content = fingerprint(header, body);
    if (tracker_.standing(header.sequence, content) == Standing::duplicate) {
      counters_.duplicates.add(body.size());
      return;
    }
    tracker_.record(header.sequence, content);
    largest_body_bytes_ = std::max(largest_body_bytes_, body.size());
  }
  if (window_.position(header.frame) < 0) {
    (header.is_end ? counters_.ends : counters_.late).add(body.size());
    return;
  }
  window_.reach(header.frame, now);
  if (header.is_end) {
    window_.add_end(header, now);
  } else {
    window_.add_data(header, body);
  }
  window_.close_due(now);
}

bool Assembler::continues_suspects(const Header& header) const {
  if (suspects_.empty()) return false;
  constexpr std::int64_t kNearDatagrams = 16;
  const Header& last = suspects_.back().header;
  return std::abs(frame_counter_.distance(last.frame, header.frame)) <= 1 &&
         (std::abs(sequence_counter_.distance(last.sequence, header.sequence)) <= kNearDatagrams ||
          is_next_suspect(header));
}

// A restarted counter soon reaches the old one's place. Its datagrams then fit the stream as well,
// and taking them for it would join two different frames. A reused number proves the restart, so
// after one any later number will do, whatever was lost in between.
bool Assembler::is_next_suspect(const Header& header) const {
  if (suspects_.empty()) return false;
  const Header& last = suspects_.back().header;
  if (std::abs(frame_counter_.distance(last.frame, header.frame)) > 1) return false;
  const std::int64_t skipped =
      sequence_counter_.distance(last.sequence, header.sequence) - (last.is_end ? 0 : 1);
  const auto is_reused = [&](const Suspect& held) { return has_standing(held, Standing::reused); };
  return skipped == 0 ||
         (skipped > 0 && std::any_of(suspects_.begin(), suspects_.end(), is_reused));
}

bool Assembler::has_standing(const Suspect& held, Standing standing) const {
  return !held.header.is_end &&
         tracker_.standing(held.header.sequence, fingerprint(held.header, held.body)) == standing;
}

void Assembler::suspect(const Header& header, ByteView body, Time now) {
  if (!continues_suspects(header)) discard_suspects();
  // A copy of a suspect is no further evidence.
  for (const Suspect& held : suspects_) {
    if (held.header.is_end == header.is_end && held.header.sequence == header.sequence) {
      (header.is_end ? counters_.ends : counters_.duplicates).add(body.size());
      return;
    }
  }
  suspects_.push_back({header, Bytes(body.begin(), body.end())});
  if (suspects_.size() == kSuspectsToFollow) follow_suspects(now);
}

void Assembler::follow_suspects(Time now) {
  std::vector<Suspect> held = std::exchange(suspects_, {});
  std::sort(held.begin(), held.end(), [&](const Suspect& a, const Suspect& b) {
    const std::int64_t frames = frame_counter_.distance(a.header.frame, b.header.frame);
    return frames != 0 ? frames > 0
                       : sequence_counter_.distance(a.header.sequence, b.header.sequence) > 0;
  });
  const Header& first = held.front().header;
  const std::int64_t frames_ahead = window_.position(first.frame);
  const std::int64_t datagrams_ahead = tracker_.lead(first.sequence);
  const auto datagrams_per_frame =
      static_cast<std::int64_t>(settings_.max_frame_bytes / largest_body_bytes_ + 1);
  // After an outage both counters have moved on, and by amounts that agree.
  const bool is_outage =
      frames_ahead >= 0 && frames_ahead <= kLongestOutageFrames &&
      datagrams_ahead >= std::max<std::int64_t>(0, frames_ahead - window_.size()) &&
      datagrams_ahead <= (frames_ahead + 1) * datagrams_per_frame;
  if (is_outage) {
    tracker_.expect_up_to(first.sequence);
  } else {
    ++counters_.restarts;
    start_at(first.frame, first.sequence, false);
  }
  for (const Suspect& each : held) place(each.header, each.body, now);
}

void Assembler::discard_suspects() {
  for (const Suspect& held : suspects_) {
    (has_standing(held, Standing::duplicate) ? counters_.duplicates : counters_.out_of_step)
        .add(held.body.size());
  }
  suspects_.clear();
}

}  // namespace daqloop::host

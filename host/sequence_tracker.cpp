#include "daqloop/host/sequence_tracker.hpp"

#include <algorithm>

namespace daqloop::host {

void SequenceTracker::restart(std::uint64_t next_sequence) {
  next_ = next_sequence;
  covered_ = 0;
  std::fill(fingerprints_.begin(), fingerprints_.end(), 0);
}

SequenceTracker::Standing SequenceTracker::standing(std::uint64_t sequence,
                                                    std::uint64_t fingerprint) const {
  const std::int64_t ahead = lead(sequence);
  if (ahead >= kHistory || ahead < -kHistory) return Standing::distant;
  if (ahead >= 0) return Standing::fresh;
  if (-ahead > covered_) return Standing::before_start;
  const std::uint64_t seen = fingerprints_[sequence % kHistory];
  if (seen == 0) return Standing::fresh;
  return seen == fingerprint ? Standing::duplicate : Standing::reused;
}

void SequenceTracker::record(std::uint64_t sequence, std::uint64_t fingerprint) {
  expect_up_to(counter_.advance(sequence, 1));
  if (const std::int64_t earlier = -lead(sequence) - covered_; earlier > 0) {
    lost_ += earlier;
    covered_ += earlier;
  }
  --lost_;
  fingerprints_[sequence % kHistory] = fingerprint;
}

void SequenceTracker::expect_up_to(std::uint64_t sequence) {
  const std::int64_t ahead = lead(sequence);
  if (ahead <= 0) return;
  for (std::int64_t i = 0; i < std::min(ahead, kHistory); ++i) {
    fingerprints_[(next_ + i) % kHistory] = 0;
  }
  lost_ += ahead;
  covered_ += ahead;
  next_ = sequence;
}

}  // namespace daqloop::host

#pragma once
#include <cstdint>
#include <vector>

#include "daqloop/host/header.hpp"

namespace daqloop::host {

/// Tells new datagrams from repeated ones by their sequence numbers, and counts the gaps.
class SequenceTracker {
 public:
  /// How many numbers it remembers.
  static constexpr std::int64_t kHistory = 4096;

  enum class Standing {
    fresh,
    before_start,  ///< Not seen, and older than any that was.
    duplicate,
    reused,  ///< Seen with other content: the counter has restarted.
    distant  ///< Over kHistory away, in either direction.
  };

  explicit SequenceTracker(Field counter) : counter_(counter), fingerprints_(kHistory) {}

  /// Forgets all history, but not the losses.
  void restart(std::uint64_t next_sequence);
  /// `fingerprint` stands for the datagram's content, and is never 0.
  [[nodiscard]] Standing standing(std::uint64_t sequence, std::uint64_t fingerprint) const;
  /// For a number that is fresh or before the start.
  void record(std::uint64_t sequence, std::uint64_t fingerprint);
  /// Every number before `sequence` has been sent.
  void expect_up_to(std::uint64_t sequence);

  /// 0 for the number that is due next.
  [[nodiscard]] std::int64_t lead(std::uint64_t sequence) const {
    return counter_.distance(next_, sequence);
  }
  /// Numbers that were sent and have not come, so far.
  [[nodiscard]] std::uint64_t lost() const { return lost_; }

 private:
  Field counter_;
  std::uint64_t next_ = 0;
  std::int64_t covered_ = 0;  // How many numbers before next_ were either seen or counted as lost.
  std::uint64_t lost_ = 0;
  std::vector<std::uint64_t> fingerprints_;  // By sequence modulo kHistory; 0 if not seen.
};

}  // namespace daqloop::host

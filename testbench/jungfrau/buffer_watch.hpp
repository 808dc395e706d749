#pragma once
#include <algorithm>
#include <array>
#include <deque>

#include "daqloop/reference/jungfrau/board_model.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::jungfrau {

/// Works out from the pins how full a board's buffer can be, so that neither its drops nor its
/// high-water mark have to be believed.
class BufferWatch {
 public:
  explicit BufferWatch(std::uint64_t groups) : groups_(groups) {}

  void see_datagram(std::size_t packet, std::uint64_t end_ps) {
    ends_ps_[packet / 64].push_back(end_ps);
  }
  /// In order, after the datagrams that ended before it.
  void see_group(const reference::jungfrau::GroupStart& group, std::uint64_t time_ps) {
    for (; has_ended(0, time_ps) && has_ended(1, time_ps); ++gone_) {
      for (auto& half : ends_ps_) half.pop_front();
    }
    const std::uint64_t unsent = group.kept_before - gone_;
    room_.expect(!group.dropped || unsent >= groups_,
                 "a group was dropped while only {} were unsent, and the buffer holds {}", unsent,
                 groups_);
    if (!group.dropped) most_unsent_ = std::max(most_unsent_, unsent + 1);
    overflowed_ = overflowed_ || group.dropped;
  }

  [[nodiscard]] const Check& drops() const { return room_.check(); }
  /// `earlier` is the mark that earlier runs left.
  [[nodiscard]] Check high_water(std::uint64_t mark, std::uint64_t earlier = 0) const {
    const std::uint64_t most = std::max(earlier, std::min(most_unsent_, groups_));
    const std::uint64_t least = std::max(
        earlier, overflowed_ ? groups_ : std::max(most_unsent_, kInPacketizer + 1) - kInPacketizer);
    Comparison fits("fifo_high_water", CheckKind::accounting,
                    "the mark fits the most groups that were unsent, and any overflow");
    fits.expect(mark >= least && mark <= most, "BUFFER_HIGH_WATER is {}, expected {} to {}", mark,
                least, most);
    return fits.check();
  }

 private:
  // Groups that have left the buffer but not the wire: in the packetizer, and on their way out.
  static constexpr std::uint64_t kInPacketizer = 4;

  [[nodiscard]] bool has_ended(std::size_t half, std::uint64_t time_ps) const {
    return !ends_ps_[half].empty() && ends_ps_[half].front() <= time_ps;
  }

  std::uint64_t groups_;
  std::array<std::deque<std::uint64_t>, 2> ends_ps_;
  std::uint64_t gone_ = 0;
  std::uint64_t most_unsent_ = 0;
  bool overflowed_ = false;
  Comparison room_{"drops_justified", CheckKind::accounting,
                   "no group was dropped while the buffer must have had room"};
};

}  // namespace daqloop::testbench::jungfrau

#pragma once
#include <cstdint>

namespace daqloop::host {

struct Tally {
  std::uint64_t datagrams = 0;
  std::uint64_t body_bytes = 0;

  void add(std::uint64_t bytes, std::uint64_t count = 1) {
    datagrams += count;
    body_bytes += bytes;
  }
};

/// Once the assembler has finished, every datagram given to it is in exactly one Tally.
struct AssemblyCounters {
  Tally delivered;  ///< Data in delivered frames.
  Tally ends;       ///< Ends of frame, repeated and late ones too.
  Tally duplicates;
  // The reasons for discarding:
  Tally late;              ///< Its frame had been closed.
  Tally joined_mid_frame;  ///< Its frame began before the receiver was listening, or in step.
  Tally out_of_step;       ///< Its numbers fit neither the stream nor a restart of it.
  Tally misfit;            ///< It overlaps other data, or lies outside its frame.

  std::uint64_t lost_datagrams = 0;  ///< Data that never came, by the sequence numbers.
  std::uint64_t frames = 0;
  std::uint64_t incomplete_frames = 0;
  std::uint64_t restarts = 0;  ///< Times that the board's counters restarted or jumped.

  [[nodiscard]] Tally discarded() const {
    Tally sum;
    for (const Tally& reason : {late, joined_mid_frame, out_of_step, misfit}) {
      sum.add(reason.body_bytes, reason.datagrams);
    }
    return sum;
  }
};

struct ReceiverCounters {
  std::uint64_t datagrams = 0;  ///< All that the transport gave.
  std::uint64_t malformed = 0;
  std::uint64_t other_stream = 0;
  std::uint64_t received_in_place = 0;  ///< Straight into their frame, with no further copy.
  std::uint64_t acknowledgements = 0;
  AssemblyCounters assembly;
};

}  // namespace daqloop::host

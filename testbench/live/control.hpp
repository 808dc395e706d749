#pragma once
#include <optional>

#include "daqloop/core/bytes.hpp"

namespace daqloop::testbench {

/// What `send --lockstep` and `send --ramp` ask `receive`, on the data's own port, so that it comes
/// after them. It is repeated until it is answered. docs/real-boards.md has the format.
struct Control {
  static constexpr std::size_t kBytes = 56;
  enum Kind : std::uint64_t {
    probe = 1,   ///< Has all before this been taken?
    finish = 2,  ///< Nothing follows.
    ramp = 3,    ///< A ramp follows.
    step = 4,    ///< A step of it has ended.
    answer = 5
  };

  std::uint64_t kind = probe;
  std::uint64_t number = 0;  ///< Rises with each question. The answer has the same.
  /// These three: what was sent since the start, or in the step. An answer to a step has the
  /// datagrams that were lost.
  std::uint64_t datagrams = 0;
  std::uint64_t bytes = 0;
  std::uint64_t duration_ns = 0;
  std::uint64_t set_rate_bps = 0;

  [[nodiscard]] Bytes encode() const;
  static std::optional<Control> decode(ByteView payload);
};

}  // namespace daqloop::testbench

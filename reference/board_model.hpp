#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daqloop/core/bytes.hpp"

namespace daqloop::reference {

/// A datagram as its wire format reads. An item is the chain's unit of data, such as a reading.
struct Payload {
  bool is_end = false;
  std::uint32_t frame = 0;
  std::uint32_t sequence = 0;
  std::uint64_t offset_items = 0;  ///< In an end: the frame's size.
  std::uint64_t dropped_items = 0;
  std::uint64_t items = 0;
  ByteView body;
};

/// A bit-exact model of a board, from stimulus to UDP payloads. It knows nothing of timing, so it
/// is told which cycles overflowed, and it never resends.
class BoardModel {
 public:
  virtual ~BoardModel() = default;
  /// Takes one stimulus cycle, and appends the payloads that it completes.
  virtual void take(ByteView cycle, bool dropped, std::vector<Bytes>& payloads) = 0;
  /// The board is stopped.
  virtual void stop(std::vector<Bytes>& payloads) = 0;
  /// Items in the cycles that were dropped.
  [[nodiscard]] virtual std::uint64_t dropped_items() const = 0;

  /// Nothing if the bytes break the wire format.
  [[nodiscard]] virtual std::optional<Payload> read(ByteView payload) const = 0;
  /// What the byte at this place in a payload belongs to, for messages.
  [[nodiscard]] virtual std::string name_of_byte(std::size_t offset) const = 0;
};

}  // namespace daqloop::reference

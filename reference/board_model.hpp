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

/// What a register reads once the board is idle: the low 32 bits of the value.
struct Counter {
  std::string name;
  std::uint32_t address = 0;
  std::uint64_t value = 0;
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

  /// For a board whose order of sending depends on timing. Such a model gives no payloads ahead:
  /// it is shown each that it has not given, and takes from it the order and what is said to be
  /// dropped. It appends the payloads that follow from those, or returns the rule that was broken.
  virtual std::string follow(const Payload& /*sent*/, std::vector<Bytes>& /*payloads*/) {
    return "the model has none";
  }
  /// Whether it holds data for follow() that the board should not keep back.
  [[nodiscard]] virtual bool owes_data() const { return false; }

  /// The oldest of those data, for messages.
  [[nodiscard]] virtual std::string owed_data() const { return {}; }

  /// How many items it has made of the source's, dropped ones included.
  [[nodiscard]] virtual std::uint64_t made_items(std::uint64_t fed) const { return fed; }
  [[nodiscard]] virtual std::uint64_t dropped_items() const = 0;
  /// Whether it dropped any for want of room, and not for a fault in the stimulus.
  [[nodiscard]] virtual bool overflowed() const { return dropped_items() > 0; }
  /// Beside those that every board has.
  [[nodiscard]] virtual std::vector<Counter> counters() const { return {}; }

  /// Nothing if the bytes break the wire format.
  [[nodiscard]] virtual std::optional<Payload> read(ByteView payload) const = 0;
  /// What the byte at this place in a payload belongs to, for messages.
  [[nodiscard]] virtual std::string name_of_byte(std::size_t offset) const = 0;
};

}  // namespace daqloop::reference

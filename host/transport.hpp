#pragma once
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "daqloop/core/bytes.hpp"

namespace daqloop::host {

inline constexpr std::size_t kMaxDatagramBytes = 65536;

/// Where one datagram goes: it fills the parts in turn. Together they hold kMaxDatagramBytes.
struct Landing {
  std::array<MutableBytes, 3> parts;
  std::size_t size_bytes = 0;  ///< Set by the transport.

  /// For transports that already have the payload in memory.
  void fill(ByteView payload);
};

/// UDP payloads in arrival order. One thread only.
class Transport {
 public:
  struct Batch {
    std::size_t count = 0;  ///< How many of the landings were filled.
    bool ended = false;     ///< Nothing follows these.
  };
  virtual ~Transport() = default;
  /// Waits up to `timeout` for a first datagram, then takes those that are there.
  /// Throws MachineError if the network fails, and InputError for a damaged capture.
  virtual Batch receive(std::span<Landing> landings, std::chrono::milliseconds timeout) = 0;
  /// Answers the sender of datagram `index` of the last batch. The answer may be lost.
  virtual void reply(std::size_t index, ByteView payload) = 0;
  /// Datagrams that reached this machine but overflowed a buffer before the receiver.
  [[nodiscard]] virtual std::uint64_t overflows() const { return 0; }
};

}  // namespace daqloop::host

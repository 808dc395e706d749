#pragma once
#include <chrono>
#include <optional>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/descriptor.hpp"

namespace daqloop {

/// Whole messages between two processes on one machine. Blocking; one thread only.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// False if the other end has gone.
  [[nodiscard]] bool send(ByteView message);
  /// Nothing if the other end has gone.
  std::optional<Bytes> receive();
  /// Whether receive() has something to say within `timeout`.
  [[nodiscard]] bool wait(std::chrono::milliseconds timeout) const;

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
};

}  // namespace daqloop

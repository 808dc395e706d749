#pragma once
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/descriptor.hpp"

namespace daqloop::host {

struct Endpoint {
  std::string address = "127.0.0.1";  ///< IPv4, in digits.
  std::uint16_t port = 0;             ///< To bind, 0 takes any free one.
};

/// A bound UDP socket. Throws InputError for a bad address and MachineError if a call fails.
class UdpSocket {
 public:
  explicit UdpSocket(const Endpoint& local = {});

  [[nodiscard]] std::uint16_t port() const;
  /// Asks for a receive buffer, and returns what the kernel granted.
  std::size_t request_buffer(std::size_t size_bytes);
  /// Datagrams that the kernel dropped because that buffer was full.
  [[nodiscard]] std::uint64_t overflows() const;

  void send(const Endpoint& to, ByteView payload);
  /// One datagram; nothing on timeout. For the odd reply: bulk data goes through SocketTransport.
  std::optional<Bytes> receive(std::chrono::milliseconds timeout);

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
};

}  // namespace daqloop::host

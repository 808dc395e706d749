#pragma once
#include <memory>
#include <vector>

#include "daqloop/host/transport.hpp"
#include "daqloop/host/udp_socket.hpp"

namespace daqloop::host {

/// Real UDP sockets, served in turn, with one system call for each batch.
class SocketTransport : public Transport {
 public:
  /// Enough for 50 ms at 10 Gbit/s. The kernel may grant less: `daqloop doctor` tells.
  static constexpr std::size_t kWantedBufferBytes = std::size_t{64} << 20;

  explicit SocketTransport(const std::vector<Endpoint>& endpoints);
  ~SocketTransport() override;

  [[nodiscard]] std::uint16_t port(std::size_t endpoint) const { return ports_[endpoint]; }

  /// The one that the last batch came to.
  [[nodiscard]] std::uint16_t last_port() const { return ports_[current_]; }

  Batch receive(std::span<Landing> landings, std::chrono::milliseconds timeout) override;
  void reply(std::size_t index, ByteView payload) override;
  [[nodiscard]] std::uint64_t overflows() const override;

 private:
  struct Messages;
  std::size_t take_from_next_ready(std::span<Landing> landings);

  std::vector<UdpSocket> sockets_;
  std::vector<std::uint16_t> ports_;
  std::size_t current_ = 0;  // The socket that gave the last batch.
  std::unique_ptr<Messages> messages_;
};

}  // namespace daqloop::host

#include "daqloop/host/socket_transport.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "daqloop/core/error.hpp"

namespace daqloop::host {

struct SocketTransport::Messages {
  std::vector<mmsghdr> headers;
  std::vector<std::array<iovec, 3>> parts;
  std::vector<sockaddr_in> senders;
  std::vector<pollfd> waits;

  void aim_at(std::span<const Landing> landings) {
    headers.resize(landings.size());
    parts.resize(landings.size());
    senders.resize(landings.size());
    for (std::size_t i = 0; i < landings.size(); ++i) {
      for (std::size_t part = 0; part < parts[i].size(); ++part) {
        parts[i][part] = {landings[i].parts[part].data(), landings[i].parts[part].size()};
      }
      headers[i].msg_hdr = {.msg_name = &senders[i],
                            .msg_namelen = sizeof(sockaddr_in),
                            .msg_iov = parts[i].data(),
                            .msg_iovlen = parts[i].size()};
    }
  }
};

SocketTransport::SocketTransport(const std::vector<Endpoint>& endpoints)
    : messages_(std::make_unique<Messages>()) {
  for (const Endpoint& endpoint : endpoints) {
    UdpSocket& socket = sockets_.emplace_back(endpoint);
    socket.request_buffer(kWantedBufferBytes);
    ports_.push_back(socket.port());
    messages_->waits.push_back({.fd = socket.descriptor(), .events = POLLIN});
  }
}

SocketTransport::~SocketTransport() = default;

Transport::Batch SocketTransport::receive(std::span<Landing> landings,
                                          std::chrono::milliseconds timeout) {
  messages_->aim_at(landings);
  // Under load data is waiting, so trying first saves a system call for each batch.
  if (const std::size_t count = take_from_next_ready(landings)) return {.count = count};
  std::vector<pollfd>& waits = messages_->waits;
  if (poll(waits.data(), waits.size(), static_cast<int>(timeout.count())) <= 0) return {};
  return {.count = take_from_next_ready(landings)};
}

std::size_t SocketTransport::take_from_next_ready(std::span<Landing> landings) {
  for (std::size_t tried = 0; tried < sockets_.size(); ++tried) {
    current_ = (current_ + 1) % sockets_.size();
    const int count = recvmmsg(sockets_[current_].descriptor(), messages_->headers.data(),
                               static_cast<unsigned>(landings.size()), MSG_DONTWAIT, nullptr);
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
      throw MachineError("cannot receive on UDP port {}: {}", port(current_), std::strerror(errno));
    }
    for (int i = 0; i < count; ++i) landings[i].size_bytes = messages_->headers[i].msg_len;
    if (count > 0) return count;
  }
  return 0;
}

void SocketTransport::reply(std::size_t index, ByteView payload) {
  // A failure here is one more lost answer, which the board's resending covers.
  sendto(sockets_[current_].descriptor(), payload.data(), payload.size(), MSG_DONTWAIT,
         reinterpret_cast<const sockaddr*>(&messages_->senders[index]), sizeof(sockaddr_in));
}

std::uint64_t SocketTransport::overflows() const {
  std::uint64_t total = 0;
  for (const UdpSocket& socket : sockets_) total += socket.overflows();
  return total;
}

}  // namespace daqloop::host

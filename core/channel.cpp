#include "daqloop/core/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace daqloop {
namespace {

// Repeats a partial transfer until all bytes have moved or the other end has gone.
template <class Byte, class Transfer>
bool transfer_all(Byte* data, std::size_t size_bytes, Transfer transfer) {
  while (size_bytes > 0) {
    const ssize_t count = transfer(data, size_bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    data += count;
    size_bytes -= count;
  }
  return true;
}

}  // namespace

bool Channel::send(ByteView message) {
  const auto put = [&](const void* data, std::size_t size_bytes) {
    return ::send(socket_.get(), data, size_bytes, MSG_NOSIGNAL);
  };
  const std::uint64_t size_bytes = message.size();
  return transfer_all(reinterpret_cast<const char*>(&size_bytes), sizeof size_bytes, put) &&
         transfer_all(message.data(), message.size(), put);
}

std::optional<Bytes> Channel::receive() {
  const auto get = [&](void* data, std::size_t size_bytes) {
    return recv(socket_.get(), data, size_bytes, 0);
  };
  std::uint64_t size_bytes = 0;
  if (!transfer_all(reinterpret_cast<char*>(&size_bytes), sizeof size_bytes, get)) return {};
  Bytes message(size_bytes);
  if (!transfer_all(message.data(), message.size(), get)) return {};
  return message;
}

bool Channel::wait(std::chrono::milliseconds timeout) const {
  pollfd request{.fd = socket_.get(), .events = POLLIN};
  int ready = 0;
  do {
    ready = poll(&request, 1, static_cast<int>(timeout.count()));
  } while (ready < 0 && errno == EINTR);
  return ready != 0;
}

}  // namespace daqloop

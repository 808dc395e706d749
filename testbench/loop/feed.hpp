#pragma once
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "daqloop/formats/udp_decoder.hpp"
#include "daqloop/host/transport.hpp"

namespace daqloop::testbench {

/// The sending side of one of the host's transports, with the network card in front of it.
class Feed {
 public:
  /// Takes one batch from the transport, waiting up to this long. Returns its size.
  using Poll = std::function<std::size_t(std::chrono::milliseconds)>;

  explicit Feed(std::vector<std::uint16_t> ports) : ports_(std::move(ports)) {}
  virtual ~Feed() = default;
  virtual host::Transport& transport() = 0;

  /// An Ethernet frame, which may be damaged.
  virtual void put_frame(ByteView frame);
  /// `port` counts those that the feed was made for.
  virtual void put_payload(ByteView payload, std::size_t port) = 0;
  /// Counts a put. True once so many wait that it is time to settle().
  bool count_put();
  /// Polls until the receiver has taken all that was put.
  void settle(const Poll& poll);
  /// The `count` answers that the receiver has sent since the last call.
  virtual std::vector<Bytes> take_replies(std::size_t count) = 0;
  [[nodiscard]] virtual const formats::DecoderCounters& network_card() const {
    return decoder_.counters();
  }

 protected:
  /// How many datagrams the transport must have given before it can be taken to be empty.
  virtual std::uint64_t flush() { return 0; }
  [[nodiscard]] const std::vector<std::uint16_t>& ports() const { return ports_; }

 private:
  std::vector<std::uint16_t> ports_;
  formats::UdpDecoder decoder_;
  std::size_t unsettled_ = 0;
  std::uint64_t taken_ = 0;
};

/// `kind` is a value of host.transport, and `ports` are the host's in the simulated frames.
std::unique_ptr<Feed> make_feed(std::string_view kind, std::vector<std::uint16_t> ports);

}  // namespace daqloop::testbench

#pragma once
#include <memory>
#include <string_view>
#include <vector>

#include "daqloop/formats/udp_decoder.hpp"
#include "daqloop/host/transport.hpp"

namespace daqloop::testbench {

/// The sending side of one of the host's transports, with the network card in front of it.
class Feed {
 public:
  virtual ~Feed() = default;
  virtual host::Transport& transport() = 0;

  /// An Ethernet frame, which may be damaged.
  virtual void put_frame(ByteView frame);
  virtual void put_payload(ByteView payload) = 0;
  /// How many datagrams the transport must have given before it can be taken to be empty.
  virtual std::uint64_t flush() { return 0; }
  /// The `count` answers that the receiver has sent since the last call.
  virtual std::vector<Bytes> take_replies(std::size_t count) = 0;
  [[nodiscard]] virtual const formats::DecoderCounters& network_card() const {
    return decoder_.counters();
  }

 private:
  formats::UdpDecoder decoder_;
};

/// `kind` is a value of host.transport.
std::unique_ptr<Feed> make_feed(std::string_view kind);

}  // namespace daqloop::testbench

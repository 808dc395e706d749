#include "daqloop/testbench/loop/feed.hpp"

#include <algorithm>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/host/capture_transport.hpp"
#include "daqloop/host/memory_transport.hpp"
#include "daqloop/host/socket_transport.hpp"
#include "daqloop/testbench/loop/stations.hpp"

namespace daqloop::testbench {
namespace {

class MemoryFeed : public Feed {
 public:
  using Feed::Feed;
  host::Transport& transport() override { return transport_; }
  void put_payload(ByteView payload, std::size_t) override { transport_.push(payload); }
  std::vector<Bytes> take_replies(std::size_t) override { return transport_.take_replies(); }

 private:
  host::MemoryTransport transport_;
};

class SocketFeed : public Feed {
 public:
  using Feed::Feed;
  host::Transport& transport() override { return transport_; }
  void put_payload(ByteView payload, std::size_t port) override {
    sender_.send({.port = transport_.port(port)}, payload);
    ++sent_;
  }
  std::uint64_t flush() override { return sent_; }
  std::vector<Bytes> take_replies(std::size_t count) override {
    std::vector<Bytes> replies;
    while (replies.size() < count) {
      std::optional<Bytes> reply = sender_.receive(std::chrono::seconds(10));
      if (!reply) throw MachineError("loopback UDP lost an acknowledgement: is a firewall on?");
      replies.push_back(std::move(*reply));
    }
    return replies;
  }

 private:
  host::SocketTransport transport_{std::vector<host::Endpoint>(ports().size())};
  host::UdpSocket sender_;
  std::uint64_t sent_ = 0;
};

// The receiver reads the capture while it grows, so that its answers still reach the board.
class CaptureFeed : public Feed {
 public:
  explicit CaptureFeed(std::vector<std::uint16_t> host_ports) : Feed(std::move(host_ports)) {
    writer_.flush();
    transport_.emplace(file_, ports());
  }
  host::Transport& transport() override { return transport_.value(); }
  void put_frame(ByteView frame) override { writer_.write(written_++, frame); }
  void put_payload(ByteView payload, std::size_t port) override {
    put_frame(reference::udp_frame(kBoardStation,
                                   {kHostStation.mac, kHostStation.ip, ports().at(port)}, payload));
  }
  std::uint64_t flush() override {
    writer_.flush();
    transport_->limit_to(written_);
    return 0;
  }
  std::vector<Bytes> take_replies(std::size_t) override {
    return std::exchange(transport_->replies, {});
  }
  [[nodiscard]] const formats::DecoderCounters& network_card() const override {
    return transport_->packets();
  }

 private:
  struct AnsweredCapture : host::CaptureTransport {
    using CaptureTransport::CaptureTransport;
    void reply(std::size_t, ByteView payload) override {
      replies.emplace_back(payload.begin(), payload.end());
    }
    std::vector<Bytes> replies;
  };

  TemporaryFolder folder_;
  std::filesystem::path file_ = folder_.path() / "link.pcap";
  formats::CaptureWriter writer_{file_};
  std::optional<AnsweredCapture> transport_;
  std::uint64_t written_ = 0;
};

}  // namespace

void Feed::put_frame(ByteView frame) {
  const std::optional<formats::UdpDatagram> datagram =
      decoder_.decode({.link = formats::LinkLayer::ethernet_with_fcs, .bytes = frame});
  if (!datagram) return;
  const auto port = std::find(ports_.begin(), ports_.end(), datagram->destination_port);
  if (port != ports_.end()) put_payload(datagram->payload, port - ports_.begin());
}

bool Feed::count_put() {
  constexpr std::size_t kMostUnsettled = 8;  // A socket's default buffer holds 12 jumbo datagrams.
  return ++unsettled_ >= kMostUnsettled;
}

void Feed::settle(const Poll& poll) {
  const std::uint64_t due = flush();
  while (true) {
    const bool waits = taken_ < due && taken_ + transport().overflows() < due;
    const std::size_t count = poll(std::chrono::milliseconds(waits ? 10'000 : 0));
    taken_ += count;
    if (count > 0) continue;
    if (!waits) break;
    throw MachineError("loopback UDP lost a datagram: is a firewall on?");
  }
  unsettled_ = 0;
}

std::unique_ptr<Feed> make_feed(std::string_view kind, std::vector<std::uint16_t> ports) {
  if (kind == "socket") return std::make_unique<SocketFeed>(std::move(ports));
  if (kind == "pcap") return std::make_unique<CaptureFeed>(std::move(ports));
  return std::make_unique<MemoryFeed>(std::move(ports));
}

}  // namespace daqloop::testbench

#include "daqloop/formats/capture.hpp"

#include <pcap/pcap.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/formats/pcapng.hpp"

namespace daqloop::formats {
namespace {

constexpr std::uint64_t kNsPerSecond = 1'000'000'000;
constexpr std::uint32_t kFcsWords = 2;  // The link type gives the FCS's length in 16-bit words.

std::optional<LinkLayer> link_layer(pcap_t* capture) {
  const auto extension = static_cast<std::uint32_t>(pcap_datalink_ext(capture));
  const bool has_fcs = LT_FCS_LENGTH_PRESENT(extension) != 0 && LT_FCS_LENGTH(extension) != 0;
  switch (pcap_datalink(capture)) {
    case DLT_EN10MB: return has_fcs ? LinkLayer::ethernet_with_fcs : LinkLayer::ethernet;
    case DLT_LINUX_SLL: return LinkLayer::linux_cooked;
    case DLT_LINUX_SLL2: return LinkLayer::linux_cooked_v2;
    case DLT_NULL:
    case DLT_LOOP: return LinkLayer::loopback;
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6: return LinkLayer::ip;
    default: return std::nullopt;
  }
}

}  // namespace

struct CaptureReader::State {
  std::string name;
  std::unique_ptr<pcap_t, void (*)(pcap_t*)> capture{nullptr, pcap_close};
  LinkLayer link = LinkLayer::ethernet;
  std::uint64_t packets = 0;
  std::optional<PcapngReader> pcapng;
};

CaptureReader::CaptureReader(const std::filesystem::path& path)
    : state_(std::make_unique<State>()) {
  state_->name = path.string();
  if (PcapngReader::is_pcapng(path)) {
    state_->pcapng.emplace(path);
    return;
  }
  // libpcap would take a file named "-" for standard input.
  const std::string absolute = std::filesystem::absolute(path).string();
  std::array<char, PCAP_ERRBUF_SIZE> cause{};
  state_->capture.reset(pcap_open_offline_with_tstamp_precision(
      absolute.c_str(), PCAP_TSTAMP_PRECISION_NANO, cause.data()));
  if (!state_->capture) {
    throw InputError("{}: byte 0: not a usable pcap or pcapng file: {}", state_->name,
                     cause.data());
  }
  const std::optional<LinkLayer> link = link_layer(state_->capture.get());
  if (!link) {
    throw InputError(
        "{}: file header: the link layer ({}) is not supported, only Ethernet, Linux "
        "cooked, loopback and raw IP",
        state_->name,
        pcap_datalink_val_to_description_or_dlt(pcap_datalink(state_->capture.get())));
  }
  state_->link = *link;
}

CaptureReader::~CaptureReader() = default;

std::optional<CapturedPacket> CaptureReader::next() {
  if (state_->pcapng) return state_->pcapng->next();
  pcap_t* capture = state_->capture.get();
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* data = nullptr;
  const int status = pcap_next_ex(capture, &header, &data);
  if (status == PCAP_ERROR_BREAK) {
    std::clearerr(pcap_file(capture));  // A writer may yet add more.
    return std::nullopt;
  }
  if (status != 1) {
    throw InputError("{}: packet {}, before byte {}: {}", state_->name, state_->packets + 1,
                     std::ftell(pcap_file(capture)), pcap_geterr(capture));
  }
  ++state_->packets;
  return CapturedPacket{.time_ns = static_cast<std::uint64_t>(header->ts.tv_sec) * kNsPerSecond +
                                   static_cast<std::uint64_t>(header->ts.tv_usec),
                        .link = state_->link,
                        .bytes = {data, header->caplen},
                        .cut = header->caplen < header->len};
}

// Written by hand, because libpcap has no call that marks the FCS in a new file's link type.
struct CaptureWriter::State {
  std::string name;
  std::ofstream stream;

  void put(const void* data, std::size_t size_bytes) {
    stream.write(static_cast<const char*>(data), static_cast<std::streamsize>(size_bytes));
    check();
  }
  void check() const {
    if (!stream) throw MachineError("{}: cannot write: {}", name, std::strerror(errno));
  }
};

CaptureWriter::CaptureWriter(const std::filesystem::path& path)
    : state_(std::make_unique<State>()) {
  state_->name = path.string();
  state_->stream.open(path, std::ios::binary);
  state_->check();
  const pcap_file_header header{.magic = 0xa1b23c4d,  // Times are in nanoseconds.
                                .version_major = PCAP_VERSION_MAJOR,
                                .version_minor = PCAP_VERSION_MINOR,
                                .snaplen = 262144,
                                .linktype = DLT_EN10MB | LT_FCS_DATALINK_EXT(kFcsWords)};
  state_->put(&header, sizeof header);
  flush();
}

CaptureWriter::~CaptureWriter() = default;

void CaptureWriter::write(std::uint64_t time_ns, ByteView frame) {
  const auto length = static_cast<std::uint32_t>(frame.size());
  const std::array<std::uint32_t, 4> header{static_cast<std::uint32_t>(time_ns / kNsPerSecond),
                                            static_cast<std::uint32_t>(time_ns % kNsPerSecond),
                                            length, length};
  state_->put(header.data(), sizeof header);
  state_->put(frame.data(), frame.size());
}

void CaptureWriter::flush() {
  state_->stream.flush();
  state_->check();
}

}  // namespace daqloop::formats

#include "daqloop/formats/jungfrau/port_files.hpp"

#include <algorithm>

namespace daqloop::formats::jungfrau {
namespace {

constexpr std::size_t kTypeAt = 46;
constexpr std::size_t kVersionAt = 47;
constexpr std::size_t kMaskAt = 48;
constexpr std::uint8_t kJungfrauType = 3;

class JoinedPorts : public FrameReader {
 public:
  JoinedPorts(Run run, std::vector<PortFiles> ports) : ports_(std::move(ports)) {
    run_ = std::move(run);
  }

  bool advance(FrameInfo& frame) override {
    std::optional<std::uint64_t> lowest;
    for (PortFiles& port : ports_) {
      if (current(port) != nullptr) port.advance();
      if (const auto& next = port.header())
        lowest = std::min(next->frame.number, lowest.value_or(UINT64_MAX));
    }
    number_ = lowest;
    if (!lowest) return false;

    const std::size_t links = run_.detector.links;
    std::vector<std::bitset<kPackets>> caught(run_.detector.modules());
    frame = {.number = *lowest};
    bool described = false;
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      const PortHeader* header = current(ports_[port]);
      if (header == nullptr || header->caught.none()) continue;
      caught[port / links] |= header->caught << (port % links * kPackets / links);
      if (!described) frame = header->frame;
      described = true;
      require_one_mode(Mode(frame.daq_info), Mode(header->frame.daq_info), ports_[port]);
    }
    frame.caught = std::move(caught);
    return true;
  }

  void read(std::size_t module, MutableWords words) override {
    const std::size_t links = run_.detector.links;
    for (std::size_t link = 0; link < links; ++link) {
      PortFiles& port = ports_[run_.detector.port_of(module, link)];
      const MutableWords part = words.subspan(link * kPixels / links, kPixels / links);
      if (current(port) != nullptr) {
        port.read(part);
      } else {
        std::fill(part.begin(), part.end(), kLostWord);
      }
    }
  }

  void rewind() override {
    number_.reset();
    for (PortFiles& port : ports_) port.rewind();
  }

 private:
  [[nodiscard]] const PortHeader* current(const PortFiles& port) const {
    const auto& header = port.header();
    return header && header->frame.number == number_ ? &*header : nullptr;
  }

  static void require_one_mode(const Mode& first, const Mode& own, const PortFiles& port) {
    if (own.high_gain != first.high_gain || own.fixed_gain != first.fixed_gain)
      throw port.error("its gain mode (high gain or fixed gain) differs from the other ports'");
    if (own.chip_version == first.chip_version && own.storage_cell != first.storage_cell)
      throw port.error("its storage cell differs from the other ports'");
  }

  std::vector<PortFiles> ports_;
  std::optional<std::uint64_t> number_;
};

}  // namespace

bool is_receiver_header(ByteView bytes) {
  // The end of the mask is for detectors with more packets, and no image has such a run of zeros.
  return bytes.size() >= kReceiverHeaderBytes && bytes[kVersionAt] == 2 && bytes[kTypeAt] < 16 &&
         std::count(&bytes[kReceiverHeaderBytes - 16], bytes.data() + kReceiverHeaderBytes, 0) ==
             16;
}

PortFiles::PortFiles(Parts parts, std::size_t header_bytes, std::size_t packets,
                     std::uint64_t most_frames)
    : parts_(std::move(parts)),
      header_bytes_(header_bytes),
      packets_(packets),
      most_frames_(most_frames) {
  rewind();
}

void PortFiles::rewind() {
  next_part_ = 0;
  loaded_frames_ = 0;
  file_.reset();
  header_.reset();
  load();
}

void PortFiles::advance() {
  offset_ += header_bytes_ + packets_ * kPacketWords * 2;
  load();
}

void PortFiles::load() {
  if (loaded_frames_++ >= most_frames_) return header_.reset();
  while (!file_ || offset_ >= file_->size_bytes()) {
    const auto part = parts_.lower_bound(next_part_);
    if (part == parts_.end()) return header_.reset();
    next_part_ = part->first + 1;
    file_ = std::make_unique<BinaryFile>(part->second);
    offset_ = 0;
  }
  const Bytes bytes = file_->read(offset_, header_bytes_, "a frame's header");
  PortHeader header{.frame = {.number = little_endian<std::uint64_t>(bytes, 0)}};
  if (header_bytes_ == kDatHeaderBytes) {
    header.frame.bunch_id = little_endian<std::uint64_t>(bytes, 8);
    header.caught.set();
  } else {
    header.frame.exposure_100ns = little_endian<std::uint32_t>(bytes, 8);
    header.frame.bunch_id = little_endian<std::uint64_t>(bytes, 16);
    header.frame.time_100ns = little_endian<std::uint64_t>(bytes, 24);
    header.row = little_endian<std::uint16_t>(bytes, 34);
    header.column = little_endian<std::uint16_t>(bytes, 36);
    header.frame.daq_info = little_endian<std::uint32_t>(bytes, 40);
    for (std::size_t packet = 0; packet < packets_; ++packet)
      header.caught[packet] = (bytes[kMaskAt + packet / 8] >> packet % 8 & 1) != 0;
    // The header of a frame with no packet is the receiver's own, and may be blank.
    if (header.caught.any() && (bytes[kTypeAt] != kJungfrauType || bytes[kVersionAt] != 2)) {
      throw error(fmt::format("detector type {} and header version {}; a JUNGFRAU's are 3 and 2",
                              bytes[kTypeAt], bytes[kVersionAt]));
    }
  }
  if (header_ && header.frame.number <= header_->frame.number) {
    throw error(fmt::format("frame number {} follows {}: the file is damaged, or of another run",
                            header.frame.number, header_->frame.number));
  }
  header_ = std::move(header);
}

void PortFiles::read(MutableWords words) {
  file_->read_into(offset_ + header_bytes_,
                   {reinterpret_cast<std::uint8_t*>(words.data()), words.size_bytes()}, "an image");
  for (std::size_t packet = 0; header_ && packet < packets_; ++packet) {
    if (!header_->caught[packet])
      std::fill_n(&words[packet * kPacketWords], kPacketWords, kLostWord);
  }
}

InputError PortFiles::error(std::string_view cause) const {
  return file_->error(offset_, "{}", cause);
}

std::unique_ptr<FrameReader> join_ports(Run run, std::vector<PortFiles> ports) {
  return std::make_unique<JoinedPorts>(std::move(run), std::move(ports));
}

void require_whole_frames(const std::filesystem::path& file, std::uint64_t frame_bytes,
                          std::uint64_t expected_frames, std::string_view hint) {
  const std::uint64_t size = BinaryFile(file).size_bytes();
  if (size % frame_bytes == 0) return;
  const std::uint64_t begun = size / frame_bytes + 1;
  const std::uint64_t frames = std::max(begun, expected_frames);
  throw InputError(
      "{}: has {} bytes, expected {} for {} frame(s) of {} bytes: it ends within frame {}{}",
      file.string(), size, frames * frame_bytes, frames, frame_bytes, begun, hint);
}

}  // namespace daqloop::formats::jungfrau

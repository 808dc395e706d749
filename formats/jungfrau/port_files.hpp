#pragma once
#include <map>
#include <optional>

#include "daqloop/formats/binary_file.hpp"
#include "daqloop/formats/jungfrau/frames.hpp"

namespace daqloop::formats::jungfrau {

inline constexpr std::size_t kReceiverHeaderBytes = 112;
inline constexpr std::size_t kDatHeaderBytes = 16;

/// A port's files, by their part numbers.
using Parts = std::map<std::uint64_t, std::filesystem::path>;

struct PortHeader {
  FrameInfo frame;  ///< Without `caught`.
  std::size_t row = 0;
  std::size_t column = 0;
  std::bitset<kPackets> caught;  ///< From the port's first packet.
};

/// Whether the bytes start with a receiver's header for any detector.
bool is_receiver_header(ByteView bytes);

/// The frames of one port, each a header and an image, through all its parts.
class PortFiles {
 public:
  PortFiles() = default;
  /// Stands at the first frame. The sizes of the files must be whole frames, as far as
  /// `most_frames`, where it ends.
  PortFiles(Parts parts, std::size_t header_bytes, std::size_t packets,
            std::uint64_t most_frames = UINT64_MAX);

  /// Nothing at the end.
  [[nodiscard]] const std::optional<PortHeader>& header() const { return header_; }
  /// Throws InputError unless the frame numbers rise.
  void advance();
  void rewind();
  /// With kLostWord for the packets that were not caught, whatever the file holds there.
  void read(MutableWords words);
  /// At the current frame.
  [[nodiscard]] InputError error(std::string_view cause) const;

 private:
  void load();

  Parts parts_;
  std::size_t header_bytes_ = 0;
  std::size_t packets_ = 0;
  std::uint64_t most_frames_ = 0;
  std::uint64_t loaded_frames_ = 0;
  std::uint64_t next_part_ = 0;
  std::unique_ptr<BinaryFile> file_;
  std::uint64_t offset_ = 0;
  std::optional<PortHeader> header_;
};

/// Joins ports by frame number. They are in the order of Detector::port_of().
std::unique_ptr<FrameReader> join_ports(Run run, std::vector<PortFiles> ports);

/// Throws InputError unless the file is whole frames. `expected_frames` is 0 if it is not known.
void require_whole_frames(const std::filesystem::path& file, std::uint64_t frame_bytes,
                          std::uint64_t expected_frames, std::string_view hint = {});

}  // namespace daqloop::formats::jungfrau

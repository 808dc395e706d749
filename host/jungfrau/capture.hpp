#pragma once
#include <filesystem>

#include "daqloop/formats/udp_decoder.hpp"
#include "daqloop/host/jungfrau/receiver.hpp"

namespace daqloop::host::jungfrau {

/// What a pass over a whole capture shows. Frames are not assembled.
struct CaptureSurvey {
  /// The smallest detector that fits the headers, with all its modules taken. Ports that use packet
  /// numbers over 63 have one link.
  Detector detector;
  std::vector<std::uint16_t> udp_ports;
  FrameInfo first;  ///< Without `caught`.
  std::uint64_t datagrams = 0;
  /// The range of module rows that any datagram covered: less than all in a partial readout.
  std::size_t first_row = 0;
  std::size_t last_row = 0;
};

/// Throws InputError if the file is no capture, or holds no JUNGFRAU datagram.
CaptureSurvey survey_capture(const std::filesystem::path& file);

struct CaptureCounters {
  ReceiverCounters receiver;
  formats::DecoderCounters packets;
};

/// Plays a capture through the receiver. `settings.timeout` is in the capture's time.
CaptureCounters play_capture(const std::filesystem::path& file,
                             const std::vector<std::uint16_t>& udp_ports,
                             const ReceiverSettings& settings, FrameSink& sink);

}  // namespace daqloop::host::jungfrau

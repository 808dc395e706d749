#pragma once
#include <filesystem>

#include "daqloop/formats/udp_decoder.hpp"
#include "daqloop/host/jungfrau/receiver.hpp"

namespace daqloop::host::jungfrau {

/// What a pass over a whole capture shows. Frames are not assembled.
struct CaptureSurvey {
  /// The smallest detector that fits the headers, with all its modules taken. Ports that use packet
  /// numbers over 63 have one link. It starts at row 0 and column 0, as the headers count, so
  /// modules and links that the capture lacks are in it, and come out masked. A port with under 64
  /// datagrams, and under a 16th of the busiest port's, is a stray and does not shape it.
  Detector detector;
  std::vector<std::uint16_t> udp_ports;
  FrameInfo first;  ///< Without `caught`.
  std::uint64_t datagrams = 0;
  /// The range of module rows that any datagram covered: less than all in a partial readout,
  /// which is symmetric about the middle. A module's top port alone gives 256 to 511.
  std::size_t first_row = 0;
  std::size_t last_row = 0;
  std::vector<std::size_t> heard_modules;  ///< Those with a port in the capture, ascending.
  /// For ReceiverSettings and the sink: enough for the skew between the ports, within 1 GiB.
  std::size_t open_frames = ReceiverSettings{}.open_frames;
};

/// Throws InputError if the file is no capture, holds no JUNGFRAU datagram, needs more than
/// kMostModules, or has two modules in one place.
CaptureSurvey survey_capture(const std::filesystem::path& file);

struct CaptureCounters {
  ReceiverCounters receiver;
  formats::DecoderCounters packets;
};

/// Plays a capture through the receiver. Its timestamps and `settings.timeout` play no part: a file
/// is in no hurry, so an incomplete frame waits until its room is needed.
CaptureCounters play_capture(const std::filesystem::path& file,
                             const std::vector<std::uint16_t>& udp_ports,
                             const ReceiverSettings& settings, FrameSink& sink);

}  // namespace daqloop::host::jungfrau

#pragma once
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "daqloop/host/jungfrau/frame_sink.hpp"
#include "daqloop/host/transport.hpp"

namespace daqloop::host::jungfrau {

struct ReceiverSettings {
  Detector detector;
  std::size_t open_frames = 4;  ///< How many may be filling at once.
  /// How long incomplete frames wait after the stream's latest new datagram, of any frame. While
  /// the stream flows, they wait until their room is needed.
  std::chrono::nanoseconds timeout{1'000'000};
  /// If known, frames from this one on come out even if all their datagrams are lost.
  std::optional<std::uint64_t> first_frame;
};

/// One link of a taken module.
struct PortCounters {
  std::string name;  ///< "port d1 (row 1, column 0)"
  std::uint64_t delivered = 0;
  std::uint64_t missing = 0;  ///< From delivered frames; late ones too.
};

/// In datagrams, unless the name says otherwise. After finish(), `datagrams` is the sum of the
/// outcomes.
struct ReceiverCounters {
  std::uint64_t datagrams = 0;  ///< All that the transport gave.
  // The outcomes:
  std::uint64_t delivered = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t malformed = 0;      ///< Of a wrong size, detector type, version or packet number.
  std::uint64_t other_modules = 0;  ///< Of this detector, but not taken.
  std::uint64_t other_ports = 0;    ///< With a row or column outside the detector.
  std::uint64_t late = 0;           ///< Its frame had been closed without it.
  std::uint64_t out_of_step = 0;    ///< Its frame number fits neither the stream nor a restart.

  std::uint64_t received_in_place = 0;  ///< Straight into their frame, with no further copy.
  std::uint64_t frames = 0;
  std::uint64_t incomplete_frames = 0;
  std::uint64_t restarts = 0;       ///< Times that the frame numbers restarted or jumped.
  std::vector<PortCounters> ports;  ///< [taken module][link]
};

/// Turns the detector's datagrams, from any number of ports and in any order, into frames. A port
/// is known by the row and column in its headers. Frames come out in order. It has no thread and no
/// clock: it is given the time.
class Receiver {
 public:
  /// The transport and the sink must outlive it. Throws std::invalid_argument for bad settings.
  Receiver(ReceiverSettings settings, Transport& transport, FrameSink& sink);
  ~Receiver();

  /// Takes one batch, and closes the frames that are due at `now`.
  Transport::Batch poll(std::chrono::nanoseconds now, std::chrono::milliseconds timeout);
  /// Closes every frame, complete or not. With `last_frame` known, frames up to it come out even if
  /// all their datagrams were lost.
  void finish(std::optional<std::uint64_t> last_frame = {});

  [[nodiscard]] const ReceiverCounters& counters() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace daqloop::host::jungfrau

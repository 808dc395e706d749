#pragma once
#include <functional>

#include "daqloop/formats/jungfrau/frames.hpp"
#include "daqloop/host/jungfrau/capture.hpp"
#include "daqloop/testbench/jungfrau/recording_times.hpp"

namespace daqloop::testbench::jungfrau {

using namespace daqloop::jungfrau;
using formats::jungfrau::Mode;

/// Frames by their place in a recording, from 0.
struct FrameRange {
  std::uint64_t first = 0;
  std::uint64_t count = UINT64_MAX;
};

/// What the headers of a range of frames show.
struct Headers {
  std::uint64_t frames = 0;
  std::uint64_t missing_frames = 0;  ///< Numbers between its frames that no port has.
  std::uint64_t forced_frames = 0;
  std::uint64_t restarts = 0;  ///< Times that a capture's frame numbers went back.
  bool reaches_end = true;     ///< No frame of the recording follows the range.
  FrameInfo first;             ///< The first with a packet.
  std::uint32_t shortest_100ns = UINT32_MAX;
  std::uint32_t longest_100ns = 0;
  FrameTimes times;
  std::vector<std::uint64_t> lost_packets;  ///< For each port, in those frames.
};

/// A range of frames from a file of any kind, which can be played many times.
class Recording {
 public:
  enum class Use { data, darks };
  /// Gives one module of the current frame.
  using Fetch = std::function<void(std::size_t module, MutableWords words)>;
  /// The frame's `caught` has every module of the detector.
  using Visitor = std::function<void(const FrameInfo& frame, const Fetch& fetch)>;

  /// Reads all the headers. Throws InputError for an empty range, and for a mode that is not
  /// supported. Only darks may change between normal and high gain.
  Recording(const std::filesystem::path& file, const Detector& bare_grid, FrameRange range,
            Use use);

  [[nodiscard]] std::string name() const { return file_.string(); }
  [[nodiscard]] const formats::jungfrau::Run& run() const { return run_; }
  [[nodiscard]] const Headers& headers() const { return headers_; }
  /// NaN if it is not known.
  [[nodiscard]] double exposure_s() const;
  /// Null for a capture, which can only be played.
  [[nodiscard]] formats::jungfrau::FrameReader* reader() { return reader_.get(); }
  /// Nothing unless it is a capture. Of the whole file.
  [[nodiscard]] const std::optional<host::jungfrau::CaptureCounters>& capture() const {
    return capture_;
  }

  /// Throws Interrupted between two frames. `skip` gets the frames before the range.
  void play(const Visitor& visit, const Visitor& skip = {});

 private:
  void see_header(const FrameInfo& frame, Use use);
  void require_supported(const FrameInfo& frame, Use use) const;
  void refuse_partial_readout(const std::bitset<kPackets>& ever_caught) const;

  std::filesystem::path file_;
  FrameRange range_;
  formats::jungfrau::Run run_;
  std::unique_ptr<formats::jungfrau::FrameReader> reader_;
  host::jungfrau::CaptureSurvey survey_;
  std::optional<host::jungfrau::CaptureCounters> capture_;
  Headers headers_;
  std::uint64_t frames_passed_ = 0;
};

}  // namespace daqloop::testbench::jungfrau

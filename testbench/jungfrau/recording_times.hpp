#pragma once
#include "daqloop/formats/jungfrau/frames.hpp"

namespace daqloop::testbench::jungfrau {

using namespace daqloop::jungfrau;

/// The pace of frames, by the detector's clock in their headers.
class FrameTimes {
 public:
  /// From the recording's first frame on. Those before the range are not `is_taken`.
  void see(const FrameInfo& frame, bool is_taken);

  /// The headers' if they are evenly spaced. Otherwise `stated_s`, unless they contradict it: then
  /// NaN.
  [[nodiscard]] double period_s(double stated_s) const;
  /// From the recording's first frame to the first taken; NaN if the headers and the period fail.
  [[nodiscard]] double skipped_s(double period_s) const;
  /// From the recording's first frame to its last, if it has `all_frames`; NaN likewise.
  [[nodiscard]] double length_s(std::uint64_t all_frames, double period_s) const;
  /// Empty if the headers agree with `stated_s`.
  [[nodiscard]] std::string warning(double stated_s) const;

 private:
  struct Tick {
    std::uint64_t number = 0;
    std::uint64_t time_100ns = 0;
  };
  [[nodiscard]] bool is_even() const;

  std::uint64_t frames_ = 0;
  std::uint64_t skipped_frames_ = 0;
  Tick origin_;
  Tick first_;
  Tick last_;
  bool has_taken_ = false;
  double shortest_s_ = NAN;
  double longest_s_ = NAN;
};

/// Whether two times agree within 1% and a tick of the detector's clock. NaN agrees with nothing.
bool times_agree(double one_s, double other_s);

/// Seconds since 1970 of a capture's first JUNGFRAU datagram; NaN if its clock was not set.
double capture_start_s(const std::filesystem::path& file);

}  // namespace daqloop::testbench::jungfrau

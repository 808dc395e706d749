#pragma once
#include "daqloop/testbench/optical/figures.hpp"
#include "daqloop/testbench/optical/subject.hpp"

namespace daqloop::testbench::optical {

/// Adds a case's metrics, table of beats, figures and maps, as `process` gives them.
void present(const Observation& observation, Findings& findings);

/// A cell is a pixel and its three neighbours to the right and below, which must exist.
inline bool is_kept_cell(const Mask& mask, std::size_t columns, std::size_t pixel) {
  return (mask[pixel] & mask[pixel + 1] & mask[pixel + columns] & mask[pixel + columns + 1]) != 0;
}
/// 0 for a wave.
inline int steps_around_cell(const Delays& delays, std::size_t columns, std::size_t pixel) {
  return delays.right[pixel] + delays.down[pixel + 1] - delays.right[pixel + columns] -
         delays.down[pixel];
}

/// How well the delays describe a wave.
class DelayQuality {
 public:
  DelayQuality(std::size_t columns, int limit_steps)
      : columns_(columns), limit_steps_(limit_steps) {}
  void see(const Delays& delays, const Mask& mask);

  // Each is NaN if there is nothing to tell it by.
  [[nodiscard]] double rms_frames() const;
  /// Half the rms sum around a cell: one link's error, as far as its neighbours do not share it.
  [[nodiscard]] double closure_frames() const;
  [[nodiscard]] double at_limit_percent() const;
  /// Links at the limit along with the one beside them, less those that chance puts so.
  [[nodiscard]] double too_slow_percent() const;

 private:
  std::size_t columns_;
  int limit_steps_;
  double links_ = 0;
  double link_squares_ = 0;
  double links_at_limit_ = 0;
  double cells_ = 0;
  double cell_squares_ = 0;
  double pairs_at_limit_ = 0;  ///< Those at opposite limits count against it.
};

/// Takes delays and beats as they come, and keeps a few numbers of each.
class Presentation {
 public:
  /// The videos must outlive it, and be complete before the first beat.
  Presentation(const Videos& videos, const daqloop::optical::FilterSettings& filter,
               const host::optical::MapSettings& maps);

  void see_delays(const Delays& delays) { delays_.see(delays, videos_.mask); }
  void see_beat(const Beat& beat);
  void conclude(const host::optical::MapSummary& summary, Findings& findings) const;

 private:
  void conclude_beats(Findings& findings) const;
  void conclude_delays(Findings& findings) const;

  Videos videos_;
  daqloop::optical::FilterSettings filter_;
  host::optical::MapSettings maps_;
  DelayQuality delays_;
  std::vector<BeatFigures> beats_;
  ShownBeat shown_;
  double shown_merit_ = 0;
};

/// One of a beat's maps, as data files hold it.
struct MapKind {
  std::string name;
  std::string unit;
  std::string definition;
  std::vector<float> Beat::*map;

  /// `scale` is a code in the video's units.
  [[nodiscard]] std::vector<float> of(const Beat& beat, double scale) const;
};
std::vector<MapKind> map_kinds(const host::optical::MapSettings& maps);

}  // namespace daqloop::testbench::optical

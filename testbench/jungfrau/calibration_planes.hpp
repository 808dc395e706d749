#pragma once
#include "daqloop/formats/jungfrau/maps.hpp"
#include "daqloop/testbench/jungfrau/calibration.hpp"

namespace daqloop::testbench::jungfrau {

using formats::jungfrau::MapFile;
using MapFiles = std::vector<std::unique_ptr<MapFile>>;

inline constexpr double kMidScaleAdu = 8192;  // Stage 0 rests far below it, the others far above.
inline constexpr std::size_t kHighGainPlane = 3;

/// The planes of several files, sorted into modules.
class PlaneStack {
 public:
  enum class Content { gains, pedestals };
  struct Plane {
    MapFile* file;
    std::size_t index;
    double level = NAN;  ///< Its median, where the files do not state their layout.
    [[nodiscard]] std::vector<double> values() const { return file->plane(index); }
  };

  /// Takes the layout that suits the files' sizes and the planes' levels best. Throws InputError
  /// if none suits the sizes. `job` and `files` must outlive it.
  PlaneStack(CalibrationJob& job, const MapFiles& files, Content content);
  /// Refuses a layout that is in doubt, and notes which files went to which module. Call it after
  /// judging the modules, whose messages name the likelier causes.
  void confirm() const;

  [[nodiscard]] std::size_t depth() const { return layout_.depth; }
  [[nodiscard]] const Plane& at(std::size_t module, std::size_t plane) const {
    return planes_[layout_.index_of(module, plane)];
  }
  /// Where a module has high-gain planes, they follow the three others.
  [[nodiscard]] std::size_t plane_of(std::size_t stage) const {
    return job_.high_gain && kHighGainPlane + stage < depth() ? kHighGainPlane + stage : stage;
  }
  [[nodiscard]] std::string place_of(std::size_t module) const;

 private:
  struct Layout {
    std::vector<std::size_t> modules;
    std::size_t depth = 0;  ///< Planes of each module.
    bool by_stage = false;
    std::vector<std::string> objections = {};
    std::size_t empty_modules = 0;

    [[nodiscard]] std::size_t index_of(std::size_t module, std::size_t plane) const;
    [[nodiscard]] std::string text() const;
  };

  [[nodiscard]] std::vector<Layout> stated_layouts() const;
  [[nodiscard]] std::vector<Layout> plain_layouts() const;
  void weigh_levels(Layout& layout) const;
  void weigh_gain_ratios(Layout& layout) const;
  [[nodiscard]] bool gives_other_planes(const Layout& other) const;
  [[nodiscard]] std::vector<std::string> files_of(std::size_t module) const;
  [[nodiscard]] std::string sources() const;
  [[nodiscard]] InputError misfit() const;

  CalibrationJob& job_;
  const MapFiles& files_;
  bool holds_gains_;
  std::vector<Plane> planes_;
  Layout layout_;
  std::optional<Layout> rival_;  ///< Suits as well, and gives other planes.
};

}  // namespace daqloop::testbench::jungfrau

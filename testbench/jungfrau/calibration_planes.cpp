#include "daqloop/testbench/jungfrau/calibration_planes.hpp"

#include <fmt/format.h>

#include <utility>

namespace daqloop::testbench::jungfrau {
namespace {

// HG0 is about 2.5 times G0, and two modules' G0 are nearly the same.
constexpr double kLeastHighGainRatio = 1.2;
constexpr double kMostModuleRatio = 2.1;

// As in "0-3,6".
std::string ranges_of(const std::vector<std::size_t>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

std::size_t shared_folder_length(const MapFiles& files) {
  std::string_view shared = files.front()->name;
  for (const auto& file : files) {
    while (!file->name.starts_with(shared)) shared.remove_suffix(1);
  }
  return shared.rfind('/') + 1;
}

}  // namespace

std::size_t PlaneStack::Layout::index_of(std::size_t module, std::size_t plane) const {
  const std::size_t place = std::find(modules.begin(), modules.end(), module) - modules.begin();
  return by_stage ? plane * modules.size() + place : place * depth + plane;
}

std::string PlaneStack::Layout::text() const {
  return fmt::format("{} plane(s) each for module(s) {}{}", depth, ranges_of(modules),
                     by_stage ? ", stage by stage" : "");
}

PlaneStack::PlaneStack(CalibrationJob& job, const MapFiles& files, Content content)
    : job_(job), files_(files), holds_gains_(content == Content::gains) {
  bool is_stated = false;
  for (const auto& file : files) {
    is_stated = is_stated || file->modules > 0;
    for (std::size_t index = 0; index < file->planes; ++index)
      planes_.push_back({file.get(), index});
  }
  std::vector<Layout> layouts = is_stated ? stated_layouts() : plain_layouts();
  if (layouts.empty()) throw misfit();
  if (!is_stated) {
    for (Plane& plane : planes_) plane.level = typical(plane.values());
    for (Layout& layout : layouts) {
      weigh_levels(layout);
      if (holds_gains_) weigh_gain_ratios(layout);
    }
  }
  const auto faults = [](const Layout& layout) {
    return std::pair(layout.objections.size(), layout.empty_modules);
  };
  layout_ = *std::ranges::min_element(layouts, {}, faults);
  for (const Layout& layout : layouts) {
    if (faults(layout) == faults(layout_) && gives_other_planes(layout)) rival_ = layout;
  }
}

std::vector<PlaneStack::Layout> PlaneStack::stated_layouts() const {
  const MapFile& first = *files_.front();
  std::size_t count = 0;
  for (const auto& file : files_) {
    if (file->modules == 0 || file->planes / file->modules != first.planes / first.modules)
      return {};
    count += file->modules;
  }
  const std::size_t depth = planes_.size() / count;
  if (depth == 5 || (holds_gains_ && depth < kStages)) return {};
  if (count == job_.detector.modules()) return {{job_.data.modules, depth}};
  if (count == job_.chosen.size()) return {{job_.chosen, depth}};
  return {};
}

// A file holds whole modules, or whole stages, or an even share of one stage.
std::vector<PlaneStack::Layout> PlaneStack::plain_layouts() const {
  const std::size_t each = files_.front()->planes;
  if (std::ranges::any_of(files_, [&](const auto& file) { return file->planes != each; }))
    return {};
  std::vector<Layout> layouts;
  for (const auto* modules : {&std::as_const(job_.data.modules), &std::as_const(job_.chosen)}) {
    const std::size_t count = modules->size(), depth = planes_.size() / count;
    const bool is_known = holds_gains_ ? depth == 3 || depth == 4 || depth == 6 : depth <= 4;
    if (planes_.size() % count != 0 || !is_known) continue;
    if (each == 1 || each % depth == 0) layouts.push_back({*modules, depth});
    if (count > 1 && depth > 1 && (each % count == 0 || count % each == 0))
      layouts.push_back({*modules, depth, true});
  }
  return layouts;
}

void PlaneStack::weigh_levels(Layout& layout) const {
  for (const std::size_t module : layout.modules) {
    for (std::size_t place = 0; place < layout.depth; ++place) {
      const Plane& plane = planes_[layout.index_of(module, place)];
      const bool is_stage_0 = holds_gains_ ? plane.level > 0 : plane.level < kMidScaleAdu;
      if (std::isnan(plane.level)) {
        layout.empty_modules += place == 0 ? 1 : 0;
      } else if (is_stage_0 != (place % kStages == 0)) {
        layout.objections.push_back(
            fmt::format("{}: its plane {} has the median {:.5g}, which is not that of stage {}",
                        plane.file->name, plane.index, plane.level, place % kStages));
      }
    }
  }
}

// By their signs, six planes of gains are two modules as well as one with its high-gain planes.
void PlaneStack::weigh_gain_ratios(Layout& layout) const {
  const std::size_t each = files_.front()->planes;
  if (layout.by_stage || layout.depth == 4 || (each > 1 && each % 6 != 0)) return;
  const bool is_two = layout.depth == kStages;
  for (std::size_t first = 0; first + 6 <= planes_.size(); first += 6) {
    const double ratio = planes_[first + kHighGainPlane].level / planes_[first].level;
    if (!(is_two ? ratio > kMostModuleRatio : ratio < kLeastHighGainRatio)) continue;
    layout.objections.push_back(
        fmt::format("{}: of six planes, the fourth is {:.2f} times the first, so they are for {}",
                    planes_[first].file->name, ratio,
                    is_two ? "one module with high gain, not for two"
                           : "two modules, not for one with high gain"));
  }
}

bool PlaneStack::gives_other_planes(const Layout& other) const {
  const auto used = [&](const Layout& layout) {
    std::vector<std::size_t> indexes;
    for (std::size_t plane = 0; plane < layout.depth && (plane < kStages || job_.high_gain);
         ++plane) {
      for (const std::size_t module : job_.chosen)
        indexes.push_back(layout.index_of(module, plane));
    }
    return indexes;
  };
  return used(other) != used(layout_);
}

void PlaneStack::confirm() const {
  if (!layout_.objections.empty())
    job_.doubt(fmt::format("{}; read as {}", layout_.objections.front(), layout_.text()));
  if (rival_) {
    throw InputError(
        "{}: the planes given may be {}, or {}, and their levels do not tell which: give one file "
        "for each module of the detector",
        files_.front()->name, layout_.text(), rival_->text());
  }
  if (job_.detector.modules() == 1) return;
  job_.note(fmt::format("{}, read as {}. Files by module: {}.",
                        holds_gains_ ? "Gains" : "Pedestals", layout_.text(), sources()));
}

std::vector<std::string> PlaneStack::files_of(std::size_t module) const {
  std::vector<std::string> names(depth());
  for (std::size_t plane = 0; plane < depth(); ++plane) names[plane] = at(module, plane).file->name;
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string PlaneStack::place_of(std::size_t module) const {
  return fmt::format("{}: module {}", fmt::join(files_of(module), ", "), module);
}

std::string PlaneStack::sources() const {
  const std::size_t folder = shared_folder_length(files_);
  std::vector<std::string> entries;
  std::vector<std::size_t> alike;
  for (std::size_t place = 0; place < job_.chosen.size(); ++place) {
    alike.push_back(job_.chosen[place]);
    std::vector<std::string> names = files_of(alike.back());
    if (place + 1 < job_.chosen.size() && files_of(job_.chosen[place + 1]) == names) continue;
    for (std::string& name : names) name.erase(0, folder);
    entries.push_back(fmt::format("{} {}", ranges_of(alike), fmt::join(names, ", ")));
    alike.clear();
  }
  return fmt::format("{}", fmt::join(entries, "; "));
}

InputError PlaneStack::misfit() const {
  const MapFile& odd =
      **std::ranges::min_element(files_, {}, [](const auto& file) { return file->planes; });
  const std::size_t plane_bytes = kPixels * (holds_gains_ ? sizeof(double) : sizeof(float));
  std::string found =
      odd.modules > 0 ? fmt::format("{} plane(s) for {} module(s)", odd.planes, odd.modules)
                      : fmt::format("{} bytes ({} planes)", odd.planes * plane_bytes, odd.planes);
  if (files_.size() > 1)
    found += fmt::format(", and the {} files have {} planes", files_.size(), planes_.size());
  return InputError("{}: has {}, expected {}; the detector has {} module(s)", odd.name, found,
                    holds_gains_ ? formats::jungfrau::kGainSizes
                                 : "1 to 4 planes of 2097152 bytes for each module",
                    job_.detector.modules());
}

}  // namespace daqloop::testbench::jungfrau

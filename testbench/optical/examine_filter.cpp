#include "daqloop/testbench/optical/examine_filter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "daqloop/reference/optical/filter.hpp"
#include "daqloop/testbench/comparison.hpp"

namespace daqloop::testbench::optical {
namespace {

using reference::optical::DelayVerdict;

std::string place_of(std::size_t sample, Span frames, const VideoStore& video) {
  return fmt::format("frame {}, row {}, column {}", frames.first + sample / video.pixels(),
                     sample % video.pixels() / video.columns(), sample % video.columns());
}

class DelayChecks {
 public:
  void add(const DelayVerdict& verdict, std::size_t window, std::size_t pixels) {
    if (verdict.wrong > 0 && exact_.value == 0) {
      const DelayVerdict::Link& link = verdict.first_wrong;
      exact_.detail = fmt::format("window {}, row {}, column {}, {}: {} steps, expected {}", window,
                                  link.row, link.column, link.down ? "downwards" : "to the right",
                                  link.found_steps, link.expected_steps);
    }
    exact_.compared += 2 * pixels;
    exact_.value += static_cast<double>(verdict.wrong);
    all_.links += verdict.links;
    all_.near_ties += verdict.near_ties;
    all_.differing += verdict.differing;
  }

  // Kernels that round well differ on far less than a hundredth of the links. The few more keep
  // small images from failing by chance.
  void conclude(Findings& findings) const {
    findings.checks.push_back(exact_);
    findings.checks.push_back({"delays_at_near_ties", CheckKind::numeric, exact_.compared,
                               static_cast<double>(all_.differing),
                               5 + std::floor(static_cast<double>(all_.links) / 100),
                               fmt::format("delays that differ, at the {} of {} links whose peak "
                                           "is within rounding of another lag",
                                           all_.near_ties, all_.links)});
    findings.metrics["delay_links"] = static_cast<double>(all_.links);
    findings.metrics["delay_near_ties"] = static_cast<double>(all_.near_ties);
    findings.metrics["delays_differing"] = static_cast<double>(all_.differing);
  }

 private:
  Check exact_{.name = "delays",
               .kind = CheckKind::numeric,
               .detail = "each delay is the reference's, or ties with it within rounding"};
  DelayVerdict all_;
};

}  // namespace

void examine_filter(const Observation& observation, Findings& findings) {
  // More than any setting reaches, and so not the host's own margin.
  constexpr std::size_t kMarginFrames = 80;
  // A sum of 50 products, with rounded weights, is off by less than 60 times 2^-24.
  constexpr double kRoundingOfFullScale = 4e-6;
  const VideoStore& raw = observation.raw;
  const auto& settings = observation.filter.settings;
  const double full_scale = raw.sample_bytes() == 1 ? 255 : 65535;
  const auto windows = reference::optical::windows(raw.frames(), settings);
  if (windows.size() != observation.delays.size() ||
      observation.filtered.frames() != raw.frames()) {
    findings.checks.push_back(
        {"filtered_video", CheckKind::numeric, 1, NAN, kRoundingOfFullScale,
         fmt::format("{} frames in {} windows, expected {} in {}", observation.filtered.frames(),
                     observation.delays.size(), raw.frames(), windows.size())});
    return;
  }

  DelayChecks delays;
  Check video{"filtered_video",
              CheckKind::numeric,
              0,
              0,
              kRoundingOfFullScale,
              "the largest difference from the reference, as a share of full scale"};
  std::string worst_place;
  for (std::size_t index = 0; index < windows.size(); ++index) {
    const auto [output, correlated] = windows[index];
    const std::size_t first = correlated.first - std::min(correlated.first, kMarginFrames);
    const std::size_t end = std::min(output.end() + kMarginFrames, raw.frames());
    const std::vector<float> samples = raw.read_floats(raw.whole({first, end - first}));
    const reference::optical::Clip clip{raw.rows(), raw.columns(), samples, observation.mask};
    const Delays& found = observation.delays[index];
    delays.add(judge_delays(clip, {correlated.first - first, correlated.count}, settings, found),
               index, raw.pixels());

    const std::vector<double> expected =
        filter(clip, {output.first - first, output.count}, settings, found);
    const std::vector<float> filtered = observation.filtered.read_floats(raw.whole(output));
    video.compared += filtered.size();
    for (std::size_t sample = 0; sample < filtered.size() && !std::isnan(video.value); ++sample) {
      const double error = std::abs(filtered[sample] - expected[sample]) / full_scale;
      if (error <= video.value) continue;
      video.value = error;
      worst_place = fmt::format("; at {}: {}, expected {:.9g}", place_of(sample, output, raw),
                                filtered[sample], expected[sample]);
    }
  }
  if (!video.passed()) video.detail += worst_place;
  delays.conclude(findings);
  findings.metrics["video_error_of_full_scale"] = video.value;
  findings.checks.push_back(std::move(video));
}

void examine_tiling(const Observation& observation, Findings& findings) {
  const VideoStore& raw = observation.raw;
  Comparison same("tiles_leave_no_seam", CheckKind::exact,
                  "delays and video equal those of the image in one piece");
  host::optical::VideoFilter::Plan plan = observation.filter;
  plan.memory_bytes = std::numeric_limits<std::size_t>::max();
  VideoStore whole(raw.rows(), raw.columns(), sizeof(float), observation.room);
  std::size_t window = 0;
  const auto compare = [&](Span frames, const Delays& delays) {
    same.expect(delays == observation.delays.at(window), "window {}: the delays differ", window);
    ++window;
    const std::vector<float> expected = whole.read_floats(raw.whole(frames));
    const std::vector<float> tiled = observation.filtered.read_floats(raw.whole(frames));
    const auto [found, wanted] = std::mismatch(tiled.begin(), tiled.end(), expected.begin());
    same.agree(found - tiled.begin());
    if (found != tiled.end())
      same.differ("{}: {}, expected {}", place_of(found - tiled.begin(), frames, raw), *found,
                  *wanted);
  };
  host::optical::VideoFilter(plan, raw, observation.mask, whole, compare).finish();
  findings.checks.push_back(same.check());
}

}  // namespace daqloop::testbench::optical

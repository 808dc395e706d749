#include "daqloop/testbench/optical/recording_survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "daqloop/core/quantile.hpp"
#include "daqloop/report/scale.hpp"
#include "daqloop/testbench/interruptions.hpp"

namespace daqloop::testbench::optical {
namespace {

using daqloop::optical::Mask;
using daqloop::optical::Span;

constexpr std::size_t kProbedPixels = 1024;
constexpr std::size_t kProbedFrames = 256;
// Of a typical pixel's swing. At the first, rounding adds noise of a thousandth of the swing.
constexpr double kWantedCodes = 256;
constexpr double kFewestCodes = 32;

struct Bulk {
  double swing = 0;  // A typical pixel's, from its 5th to its 95th percentile. 0 if unknown.
  double low = 0;    // The levels of nearly all pixels lie between these two.
  double high = 0;
};

Bulk bulk_of(const Survey& survey, const Mask& mask) {
  std::vector<double> swings;
  std::vector<double> levels;
  for (std::size_t probe = 0; probe < survey.probes.size(); ++probe) {
    if (mask[probe * survey.probe_stride] == 0) continue;
    std::vector<double> trace = survey.probes[probe];
    const double swing = quantile(trace, 0.95) - quantile(trace, 0.05);
    if (swing > 0) swings.push_back(swing);
    levels.push_back(quantile(trace, 0.5));
  }
  // The probes can miss a brief signal, or all the tissue.
  const bool has_missed = swings.empty();
  for (std::size_t pixel = 0; has_missed && pixel < mask.size(); ++pixel) {
    if (mask[pixel] == 0) continue;
    swings.push_back(survey.pixels[pixel].highest - survey.pixels[pixel].lowest);
    levels.push_back(survey.pixels[pixel].lowest);
  }
  return {quantile(swings, 0.5), quantile(levels, 0.01), quantile(levels, 0.99)};
}

}  // namespace

Survey survey_of(formats::optical::Movie& movie, Span frames, std::span<const Span> skipped) {
  const std::size_t pixels = movie.info().rows * movie.info().columns;
  Survey survey{.pixels = std::vector<Survey::Pixel>(pixels), .not_finite = Mask(pixels)};
  survey.probe_stride = pixels / kProbedPixels | 1;  // Odd, so as not to keep to one column.
  survey.probes.resize((pixels - 1) / survey.probe_stride + 1);
  const std::size_t probe_frames = frames.count / kProbedFrames + 1;
  const bool are_codes = movie.info().samples != formats::optical::MovieInfo::Samples::other;
  std::vector<double> samples(pixels);
  std::vector<double> before(pixels);
  double count = 0;
  for (std::size_t frame = frames.first; frame < frames.end(); ++frame) {
    stop_if_interrupted();
    if (!skipped.empty() && frame == skipped.front().end()) skipped = skipped.subspan(1);
    if (!skipped.empty() && frame >= skipped.front().first) continue;
    std::swap(samples, before);
    movie.read(frame, samples);
    if (count == 0) before = samples;
    const double share = 1 / ++count;
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      const double sample = samples[pixel];
      if (!std::isfinite(sample)) {
        survey.not_finite[pixel] = 1;
        survey.first_frame_not_finite = std::min(survey.first_frame_not_finite, frame);
        continue;
      }
      Survey::Pixel& own = survey.pixels[pixel];
      const double off = sample - own.mean;
      own = {std::min(own.lowest, sample), std::max(own.highest, sample), own.mean + share * off,
             (1 - share) * (own.variance + share * off * off),
             own.mean_step + share * (std::abs(sample - before[pixel]) - own.mean_step)};
      if (!are_codes && survey.all_whole) survey.all_whole = sample == std::floor(sample);
    }
    if (are_codes || (frame - frames.first) % probe_frames != 0) continue;
    for (std::size_t probe = 0; probe < survey.probes.size(); ++probe)
      survey.probes[probe].push_back(samples[probe * survey.probe_stride]);
  }
  return survey;
}

Coding coding_of(const Survey& survey, const Mask& mask, std::vector<std::string>& notes) {
  report::Range all;
  for (std::size_t pixel = 0; pixel < mask.size(); ++pixel) {
    if (survey.not_finite[pixel] != 0) continue;
    all.include(survey.pixels[pixel].lowest);
    all.include(survey.pixels[pixel].highest);
  }
  // The codes span all samples, unless that would leave too few for the signal.
  const Bulk bulk = bulk_of(survey, mask);
  const double widest =
      std::max({bulk.swing * Coding::kTopCode / kWantedCodes, 2 * (bulk.high - bulk.low),
                survey.all_whole ? Coding::kTopCode : 0});
  double low = all.low;
  double width = all.high - all.low;
  if (bulk.swing > 0 && width > widest) {
    low = std::clamp(std::midpoint(bulk.low, bulk.high) - widest / 2, all.low,
                     std::max(all.low, all.high - widest));
    width = widest;
  }
  if (width == 0 || (survey.all_whole && width <= Coding::kTopCode))
    return {width == 0 ? low : std::floor(low), 1};

  const Coding coding{low, width / Coding::kTopCode};
  const bool is_coarse = bulk.swing > 0 && bulk.swing < kFewestCodes * coding.scale;
  notes.push_back(fmt::format(
      "{}he filter works on 16 bits: the samples were rounded to steps of {:.3g}{}.",
      is_coarse ? "Warning: t" : "T", coding.scale,
      is_coarse ? fmt::format(", but a typical pixel swings by only {:.3g}. Subtract each pixel's "
                              "level first",
                              bulk.swing)
                : ""));
  return coding;
}

}  // namespace daqloop::testbench::optical

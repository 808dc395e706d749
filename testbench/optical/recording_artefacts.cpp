#include "daqloop/testbench/optical/recording_artefacts.hpp"

#include <algorithm>

#include "daqloop/core/quantile.hpp"
#include "daqloop/report/scale.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/optical/figures.hpp"

namespace daqloop::testbench::optical {
namespace {

using Trace = std::vector<double>;

constexpr std::size_t kFewestPixels = 16;
constexpr std::size_t kFieldPixels = 256;
constexpr std::size_t kTracedPixels = 16;
constexpr std::size_t kTracedFrames = 16384;
constexpr double kLongestMendedMs = 25;
constexpr double kMadsASigma = 0.6745;

double quantile_of(Trace values, double share) { return quantile(values, share); }

struct Field {
  Trace level;                    // Each frame's median over pixels, each less its mean.
  Trace step;                     // The median change since the frame before.
  std::vector<bool> is_together;  // Nearly all pixels made that step the same way.
  Span traced;                    // The middle of the video.
  std::vector<Trace> traces;      // Of a few pixels, there.
};

Field field_of(formats::optical::Movie& movie, Span frames, const Survey& survey,
               const std::vector<std::size_t>& pixels) {
  const std::size_t traced = std::min(frames.count, kTracedFrames);
  Field field{.traced = {(frames.count - traced) / 2, traced},
              .traces = std::vector<Trace>(kTracedPixels)};
  Trace samples(survey.pixels.size());
  Trace levels(pixels.size());
  Trace steps(pixels.size());
  for (std::size_t frame = 0; frame < frames.count; ++frame) {
    stop_if_interrupted();
    movie.read(frames.first + frame, samples);
    for (std::size_t at = 0; at < pixels.size(); ++at) {
      const double level = samples[pixels[at]] - survey.pixels[pixels[at]].mean;
      steps[at] = frame == 0 ? 0 : level - levels[at];
      levels[at] = level;
    }
    const double step = quantile(steps, 0.5);
    const auto along = std::ranges::count_if(steps, [&](double own) { return own * step > 0; });
    field.level.push_back(quantile_of(levels, 0.5));
    field.step.push_back(step);
    field.is_together.push_back(100 * along >= 85 * std::ssize(pixels));
    if (frame < field.traced.first || frame >= field.traced.end()) continue;
    for (std::size_t at = 0; at < kTracedPixels; ++at)
      field.traces[at].push_back(levels[at * pixels.size() / kTracedPixels]);
  }
  return field;
}

// A jump of the whole field, in one step or, with a partly exposed frame, in two.
struct Edge {
  std::size_t before;  // The last frame at the old level.
  std::size_t after;   // The first at the new one.
  double size;
};

std::vector<Edge> edges_of(const Field& field) {
  Trace sizes = field.step;
  for (double& size : sizes) size = std::abs(size);
  const double least = 8 * quantile(sizes, 0.5) / kMadsASigma;
  std::vector<Edge> edges;
  for (std::size_t frame = 1; frame < field.step.size(); ++frame) {
    const double step = field.step[frame];
    if (!field.is_together[frame] || std::abs(step) <= least) continue;
    const auto share = [&](std::size_t at) {
      return at < field.step.size() ? field.step[at] / step : 0;
    };
    const double second = std::max(share(frame - 1), share(frame + 1));
    if (share(frame - 1) >= 1 || second > 1) continue;
    Edge edge{frame - 1, frame, step};
    if (second > 0.05) {
      share(frame - 1) == second ? --edge.before : ++edge.after;
      edge.size *= 1 + second;
    }
    if (std::max(share(edge.before), share(edge.after + 1)) < 0.15) edges.push_back(edge);
  }
  return edges;
}

// Short runs of frames between a jump away from the usual level and a jump back.
std::vector<Span> pulses_of(const Field& field, std::span<const Edge> edges, std::size_t longest) {
  const double low = quantile_of(field.level, 0.1);
  const double high = quantile_of(field.level, 0.9);
  std::vector<Span> pulses;
  for (auto on = edges.begin(); on != edges.end(); ++on) {
    const double level = field.level[on->before];
    if (!pulses.empty() && on->before < pulses.back().end()) continue;
    if (std::max(low - level, level - high) > std::abs(on->size) / 2) continue;
    for (auto off = on + 1; off != edges.end() && off->after - on->before <= longest + 1; ++off) {
      const double size = std::min(std::abs(on->size), std::abs(off->size));
      if ((on->size > 0) == (off->size > 0) || std::abs(field.level[off->after] - level) > size / 4)
        continue;
      pulses.push_back({on->before + 1, off->after - on->before - 1});
      break;
    }
  }
  return pulses;
}

// The lesser of the greatest rise and the greatest fall, to which a drift adds little.
double swing_of(const Trace& trace) {
  double lowest = INFINITY;
  double highest = -lowest;
  double rise = 0;
  double fall = 0;
  for (const double value : trace) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    rise = std::max(rise, value - lowest);
    fall = std::max(fall, highest - value);
  }
  return std::min(rise, fall);
}

// A typical pixel's, in the frames that are not suspect.
struct Swing {
  double size;
  bool is_of_beats;  // That last several frames. Without those, the suspects may be the signal.
};

Swing usual_swing(const Field& field, const std::vector<bool>& is_suspect) {
  constexpr std::size_t kBlock = 5;
  // Noise alone swings by less than these, in the medians of blocks and in the samples.
  constexpr double kBlockSigmas = 4.5;
  constexpr double kSampleSigmas = 8;
  Trace of_beats;
  Trace of_samples;
  for (const Trace& whole : field.traces) {
    Trace trace;
    Trace steps;
    Trace blocks;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      if (is_suspect[field.traced.first + at]) continue;
      if (!trace.empty()) steps.push_back(std::abs(whole[at] - trace.back()));
      trace.push_back(whole[at]);
      if (trace.size() % kBlock == 0)
        blocks.push_back(quantile_of({trace.end() - kBlock, trace.end()}, 0.5));
    }
    const double noise = quantile(steps, 0.5) / kMadsASigma / std::sqrt(2.0);
    const double least =
        std::max(kBlockSigmas * noise, (swing_of(trace) - kSampleSigmas * noise) / 2);
    of_beats.push_back(swing_of(blocks) > least ? swing_of(blocks) : 0);
    of_samples.push_back(swing_of(trace));
  }
  const double size = quantile(of_beats, 0.5);
  return {size > 0 ? size : quantile(of_samples, 0.5), size > 0};
}

// What lies before each jump near the start, and after each near the end; the longest first.
std::vector<Span> ends_of(std::span<const Edge> edges, std::size_t frames) {
  std::vector<Span> ends;
  for (const Edge& edge : edges) {
    if (edge.after <= frames / 10) ends.push_back({0, edge.after});
    if (const std::size_t rest = frames - edge.before - 1; rest <= frames / 10)
      ends.push_back({edge.before + 1, rest});
  }
  std::ranges::stable_sort(ends, std::greater{}, &Span::count);
  return ends;
}

std::vector<bool> marked(const Field& field, std::span<const Span> pulses,
                         std::span<const Span> ends) {
  std::vector<bool> marks(field.level.size());
  for (const auto spans : {pulses, ends}) {
    for (const Span span : spans)
      std::fill_n(marks.begin() + static_cast<std::ptrdiff_t>(span.first), span.count, true);
  }
  return marks;
}

report::Range range_of(const Field& field, const std::vector<bool>& is_suspect) {
  report::Range range;
  for (std::size_t frame = 0; frame < is_suspect.size(); ++frame) {
    if (!is_suspect[frame]) range.include(field.level[frame]);
  }
  return range;
}

// Whether an end's frames, but for the partly exposed one, lie well outside the usual levels.
bool is_outlying(const Field& field, Span end, report::Range usual, double margin) {
  if (end.count > 1) end = {end.first == 0 ? 0 : end.first + 1, end.count - 1};
  return std::ranges::none_of(
      std::span(field.level).subspan(end.first, end.count),
      [&](double level) { return level >= usual.low - margin && level <= usual.high + margin; });
}

// Where the level moves by more than `limit` within `reach` frames, apart from the mended ones.
std::vector<Span> swerves_of(Trace level, std::span<const Span> mended, std::size_t reach,
                             double limit) {
  for (const Span span : mended) {
    const double beside = level[span.first == 0 ? span.end() : span.first - 1];
    std::ranges::fill(std::span(level).subspan(span.first, span.count), beside);
  }
  std::vector<Span> swerves;
  for (std::size_t frame = 0; frame + reach < level.size(); ++frame) {
    if (std::abs(level[frame + reach] - level[frame]) <= limit) continue;
    if (swerves.empty() || swerves.back().end() < frame) swerves.push_back({frame, 0});
    swerves.back().count = frame + reach + 1 - swerves.back().first;
  }
  return swerves;
}

Artefacts artefacts_of(const Field& field, std::size_t longest) {
  const std::vector<Edge> edges = edges_of(field);
  std::vector<Span> spans = pulses_of(field, edges, longest);
  std::vector<Span> ends = ends_of(edges, field.level.size());
  const report::Range usual = range_of(field, marked(field, spans, ends));
  // What precedes an abrupt first beat is at a level that comes again.
  std::erase_if(ends, [&](Span end) {
    return !is_outlying(field, end, usual, (usual.high - usual.low) / 10);
  });
  const auto [size, has_beats] = usual_swing(field, marked(field, spans, ends));
  if (size == 0) return {.doubtful = spans};

  for (const Span end : ends) {
    const auto touches = [&](Span other) {
      return other.first <= end.end() && end.first <= other.end();
    };
    if (end.count <= longest && std::ranges::none_of(spans, touches) &&
        is_outlying(field, end, usual, size))
      spans.push_back(end);
  }
  std::ranges::sort(spans, {}, &Span::first);
  const std::vector<Span> swerves = swerves_of(field.level, spans, 2 * longest, 2.5 * size);
  if (has_beats) return {spans, swerves};
  spans.insert(spans.end(), swerves.begin(), swerves.end());
  std::ranges::sort(spans, {}, &Span::first);
  return {.doubtful = spans};
}

}  // namespace

Artefacts find_artefacts(formats::optical::Movie& movie, Span frames, const Survey& survey,
                         const Mask& mask, double frame_rate_hz) {
  const std::vector<std::size_t> pixels = spread_pixels(mask, kFieldPixels);
  if (pixels.size() < kFewestPixels) return {};
  const double longest = std::max(3.0, kLongestMendedMs * frame_rate_hz / 1000);
  Artefacts found =
      artefacts_of(field_of(movie, frames, survey, pixels), static_cast<std::size_t>(longest));
  for (Span& span : found.mendable) span.first += frames.first;
  for (Span& span : found.doubtful) span.first += frames.first;
  return found;
}

void read_mended(formats::optical::Movie& movie, Span frames, std::span<const Span> mended,
                 std::size_t frame, std::span<double> samples) {
  const auto gap = std::ranges::upper_bound(mended, frame, {}, &Span::end);
  if (gap == mended.end() || frame < gap->first) return movie.read(frame, samples);
  if (gap->first == frames.first) return movie.read(gap->end(), samples);
  movie.read(gap->first - 1, samples);
  if (gap->end() == frames.end()) return;
  Trace after(samples.size());
  movie.read(gap->end(), after);
  const double share =
      static_cast<double>(frame + 1 - gap->first) / static_cast<double>(gap->count + 1);
  for (std::size_t pixel = 0; pixel < samples.size(); ++pixel)
    samples[pixel] += share * (after[pixel] - samples[pixel]);
}

}  // namespace daqloop::testbench::optical

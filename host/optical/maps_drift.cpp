// A polynomial through a trace's resting level.
#include <algorithm>
#include <array>
#include <cmath>

#include "daqloop/core/quantile.hpp"
#include "daqloop/host/optical/maps_least_squares.hpp"
#include "daqloop/host/optical/maps_trace.hpp"

namespace daqloop::host::optical {
namespace {

using Terms = LeastSquares::Terms;

/// Powers of the time, which runs from -1 to 1.
Terms powers(double frame, std::size_t frames) {
  const double u = 2 * frame / static_cast<double>(frames) - 1;
  return {1, u, u * u, u * u * u, u * u * u * u, u * u * u * u * u};
}

/// The coefficients are those of the first power and up.
double drift_at(std::span<const float> coefficients, double u) {
  double sum = 0;
  for (std::size_t i = coefficients.size(); i-- > 0;) sum = (sum + coefficients[i]) * u;
  return sum;
}

void subtract(std::span<const float> coefficients, std::size_t video_frames, Span frames,
              float* samples, std::size_t stride) {
  const double start = drift_at(coefficients, -1);
  const double step = 2 / static_cast<double>(video_frames);
  for (std::size_t i = 0; i < frames.count; ++i) {
    const double u = static_cast<double>(static_cast<Frame>(frames.first + i)) * step - 1;
    samples[i * stride] -= static_cast<float>(drift_at(coefficients, u) - start);
  }
}

struct Rest {
  Terms terms;
  double level;
  [[nodiscard]] double above(const Terms& curve) const {
    return level - LeastSquares::dot(terms, curve);
  }
};

/// The median slope where it is upwards, which would hide recoveries. A falling one may be theirs.
double upward_creep(const Trace& trace) {
  constexpr Frame kParts = 32;
  const Frame length = trace.frames() / (kParts + 1);
  if (length == 0) return 0;
  std::array<double, kParts> steps{};
  for (Frame i = 0; i < kParts; ++i) {
    steps[i] =
        trace.mean((i + 1) * length, (i + 2) * length) - trace.mean(i * length, (i + 1) * length);
  }
  return std::max(0.0, quantile(steps, 0.5)) / static_cast<double>(length);
}

/// From an upstroke until even an exponential tail is under 1%. The whole trace if none recovers.
Frame busy_frames(const Trace& trace, std::span<const Rise> rises) {
  const double creep = upward_creep(trace);
  std::vector<double> durations;
  for (std::size_t i = 0; i < rises.size(); ++i) {
    const Rise& rise = rises[i];
    const Frame end = i + 1 < rises.size() ? rises[i + 1].centre : trace.frames();
    const double foot = trace.smooth[trace.inside(rise.centre - 3 * rise.reach / 2)];
    Frame t = rise.last_top;
    const auto left = [&] {
      return trace.smooth[t] - foot - creep * static_cast<double>(t - rise.centre);
    };
    while (t < end && left() > 0.5 * rise.height) ++t;
    const Frame half = t;
    while (t < end && left() > 0.2 * rise.height) ++t;
    if (t < end)
      durations.push_back(static_cast<double>(t + 4 * (t - half) - rise.centre + rise.reach));
  }
  return durations.empty() ? trace.frames() : static_cast<Frame>(quantile(durations, 0.75));
}

std::vector<Rest> find_rests(const Trace& trace, std::span<const Rise> rises) {
  std::vector<Rest> rests;
  const Frame block = std::max<Frame>(1, trace.frames() / 64);
  const auto add = [&](Frame first, Frame end) {
    for (first = std::max<Frame>(first, 0); end > first; end -= block) {
      const Frame from = std::max(first, end - block);
      rests.push_back({powers(static_cast<double>(from + end - 1) / 2, trace.values.size()),
                       trace.mean(from, end)});
    }
  };
  const Frame busy = busy_frames(trace, rises);
  // A beat may have begun just before the video, unless the first frames are as low as the first
  // foot.
  Frame quiet_from = 0;
  if (!rises.empty()) {
    const Rise& first = rises.front();
    const double above =
        trace.smooth[0] - trace.smooth[trace.inside(first.centre - 2 * first.reach)];
    if (rises.size() > 2 || above > 0.1 * first.height) quiet_from = busy;
  }
  for (const Rise& rise : rises) {
    // In a rhythm too fast for rest, the feet of the upstrokes stand in for it.
    const Frame foot = rise.centre - 3 * rise.reach / 2;
    add(std::min(quiet_from, foot - rise.reach), foot);
    quiet_from = rise.centre + busy;
  }
  add(quiet_from, trace.frames());
  return rests;
}

/// Drops the higher terms until no part of the curve is a wild extrapolation.
Terms fit(std::span<const Rest> rests, std::size_t most_terms) {
  LeastSquares squares;
  Terms sums{};
  for (const Rest& rest : rests) {
    squares.add(rest.terms);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += rest.terms[i] * rest.level;
  }
  std::size_t count = std::min(most_terms, squares.factor());
  const auto wild = [&] {
    // With rest spread evenly, the variance at the ends is count^2 times that of the mean.
    const double limit =
        20 * static_cast<double>(count * count) / static_cast<double>(rests.size());
    return std::ranges::any_of(std::array{0, 1, 2, 3, 4, 5, 6, 7, 8}, [&](int eighth) {
      return squares.variance(powers(eighth, 8), count) > limit;
    });
  };
  while (count > 1 && wild()) --count;
  return squares.solve(sums, count);
}

/// Fits without the points, on either side, that are off by much of a beat: dark frames or a flash.
Terms fit_without_artefacts(std::vector<Rest>& rests, std::size_t most_terms, double height) {
  for (std::size_t spare = rests.size() / 4;; --spare) {
    const Terms curve = fit(rests, most_terms);
    if (spare == 0) return curve;
    std::vector<double> misses(rests.size());
    std::ranges::transform(rests, misses.begin(),
                           [&](const Rest& rest) { return std::abs(rest.above(curve)); });
    const auto worst = std::ranges::max_element(misses) - misses.begin();
    const double miss = misses[worst];
    if (miss < 0.2 * height || miss < 4 * quantile(misses, 0.5)) return curve;
    rests.erase(rests.begin() + worst);
  }
}

/// Whether the curve leaves under a tenth of the points' variance.
bool explains(const Terms& curve, std::span<const Rest> rests) {
  const Terms flat = fit(rests, 1);
  double balance = 0;
  for (const Rest& rest : rests)
    balance += std::pow(rest.above(flat), 2) - 10 * std::pow(rest.above(curve), 2);
  return balance > 0;
}

}  // namespace

void remove_drift(Trace& trace, std::span<const Rise> rises, std::span<float> coefficients) {
  if (coefficients.empty()) return;
  std::vector<Rest> rests = find_rests(trace, rises);
  const double height = rises.empty() ? HUGE_VAL : usual_height(rises);
  Terms curve = fit_without_artefacts(rests, coefficients.size() + 1, height);
  // A beat that was not found would bend the curve.
  if (rises.empty() && !explains(curve, rests)) return;
  // What stands far above the curve was no rest: a premature beat's foot, or a beat that was
  // missed.
  for (int round = 0; round < 2 && !rises.empty(); ++round) {
    std::vector<double> misses(rests.size());
    std::ranges::transform(rests, misses.begin(),
                           [&](const Rest& rest) { return std::abs(rest.above(curve)); });
    const double limit = std::max(3 * quantile(misses, 0.5), 0.01 * height);
    if (std::erase_if(rests, [&](const Rest& rest) { return rest.above(curve) > limit; }) == 0)
      break;
    curve = fit(rests, coefficients.size() + 1);
  }
  std::array<float, LeastSquares::kMostTerms> found{};
  for (std::size_t i = 0; i < coefficients.size(); ++i)
    coefficients[i] += found[i] = static_cast<float>(curve[i + 1]);
  subtract(std::span(found).first(coefficients.size()), trace.values.size(),
           {0, trace.values.size()}, trace.values.data(), 1);
  trace.sum_up();
}

void Drift::remove(const Region& region, std::span<float> samples) const {
  if (terms == 0 || samples.empty()) return;
  // A few frames at a time, since a pixel's samples lie far apart.
  constexpr std::size_t kFrames = 16;
  for (std::size_t done = 0; done < region.frames.count; done += kFrames) {
    const Span part{region.frames.first + done, std::min(kFrames, region.frames.count - done)};
    float* sample = &samples[done * region.pixels()];
    for (std::size_t row = region.rows.first; row < region.rows.end(); ++row) {
      for (std::size_t column = region.columns.first; column < region.columns.end(); ++column) {
        subtract(std::span(coefficients).subspan((row * columns + column) * terms, terms), frames,
                 part, sample++, region.pixels());
      }
    }
  }
}

}  // namespace daqloop::host::optical

// The phase-shift filter from host memory to host memory, on a noisy spiral wave. A corner of each
// result is compared with the reference, and a difference makes the exit status 1. "--avx2" keeps
// the CPU from using AVX-512.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <string_view>
#include <vector>

#include "daqloop/core/random.hpp"
#include "daqloop/host/optical/video_filter.hpp"
#include "daqloop/kernels/optical/filter.hpp"
#include "daqloop/reference/optical/filter.hpp"

namespace daqloop::kernels::optical {
namespace {

namespace model = reference::optical;
using host::optical::VideoStore;

bool differs = false;

struct Case {
  const char* name;
  BlockShape shape;
  FilterSettings settings;
};
constexpr BlockShape kCamera{1024, 100, 100, 1};

// A beat every 160 frames, with an upstroke of 5 and noise of a tenth of its height.
HostBuffer film(Backend backend, const BlockShape& shape) {
  const std::size_t pixels = shape.rows * shape.columns;
  std::vector<double> arrivals;
  for (std::size_t row = 0; row < shape.rows; ++row) {
    for (std::size_t column = 0; column < shape.columns; ++column) {
      const double y = static_cast<double>(row) - 40.5;
      const double x = static_cast<double>(column) - 55.5;
      arrivals.push_back(1.3 * std::hypot(x, y) + 80 / std::numbers::pi * std::atan2(y, x));
    }
  }
  const double level = shape.sample_bytes == 1 ? 100 : 50000;
  const double height = shape.sample_bytes == 1 ? 60 : 1500;
  HostBuffer buffer(backend, shape.frames * pixels * shape.sample_bytes);
  Random random(1, "benchmark video");
  for (std::size_t i = 0; i < shape.frames * pixels; ++i) {
    const std::size_t frame = i / pixels;
    const double beats = (static_cast<double>(frame) - arrivals[i % pixels]) / 160;
    const double t = 160 * (beats - std::floor(beats));
    const double beat = std::clamp(std::min(t / 5, (90 - t) / 50), 0.0, 1.0);
    const auto code = static_cast<std::uint16_t>(level + height * (beat + 0.1 * random.normal()));
    std::memcpy(&buffer.bytes()[i * shape.sample_bytes], &code, shape.sample_bytes);
  }
  return buffer;
}

// The top left corner of each frame.
template <class T>
std::vector<T> corner(std::span<const T> all, const BlockShape& shape, std::size_t side) {
  std::vector<T> part;
  for (std::size_t first = 0; first < all.size(); first += shape.rows * shape.columns) {
    for (std::size_t i = 0; i < side * side; ++i) {
      part.push_back(all[first + i / side * shape.columns + i % side]);
    }
  }
  return part;
}

VideoStore store_of(const BlockShape& shape, ByteView samples, std::size_t repeats = 1) {
  VideoStore store(shape.rows, shape.columns, shape.sample_bytes, {});
  for (std::size_t i = 0; i < repeats; ++i) {
    store.write(store.whole({store.frames(), shape.frames}), samples);
  }
  return store;
}

void compare(benchmark::State& state, const Case& test, ByteView samples,
             std::span<const float> video, const Delays& delays) {
  constexpr std::size_t kSide = 16;
  const Span frames{0, test.shape.frames};
  const auto codes = store_of(test.shape, samples).read_floats({frames, {0, kSide}, {0, kSide}});
  const std::vector<std::uint8_t> mask(kSide * kSide, 1);
  const model::Clip clip{kSide, kSide, codes, mask};
  Delays found{corner<std::int16_t>(delays.right, test.shape, kSide),
               corner<std::int16_t>(delays.down, test.shape, kSide)};
  for (std::size_t i = 1; i <= kSide; ++i)
    found.right[i * kSide - 1] = found.down[mask.size() - i] = 0;
  const auto verdict = model::judge_delays(clip, frames, test.settings, found);

  const std::vector<double> whole = model::filter(clip, frames, test.settings, found);
  const auto expected = corner<double>(whole, {frames.count, kSide, kSide}, kSide - 2);
  const auto values = corner(video, test.shape, kSide - 2);
  const double full_scale = test.shape.sample_bytes == 1 ? 255 : 65535;
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    worst =
        std::isnan(values[i]) ? 1 : std::max(worst, std::abs(values[i] - expected[i]) / full_scale);
  }
  state.SetLabel(fmt::format("error {:.1e}, {} delays differ", worst, verdict.differing));
  if (verdict.wrong == 0 && worst <= 1e-4) return;
  differs = true;
  state.SkipWithError("not what the reference gives");
}

void count_frames(benchmark::State& state, std::size_t frames) {
  state.counters["frames"] = {static_cast<double>(frames),
                              benchmark::Counter::kIsIterationInvariantRate};
}

void time_kernels(benchmark::State& state, Backend backend, int threads, const Case& test) {
  const std::vector<std::uint8_t> mask(test.shape.rows * test.shape.columns, 1);
  const Span frames{0, test.shape.frames};
  const HostBuffer input = film(backend, test.shape);
  const HostBuffer output(backend, frames.count * mask.size() * sizeof(float));
  const std::span video(reinterpret_cast<float*>(output.bytes().data()),
                        frames.count * mask.size());
  const Block block{test.shape, input.bytes(), mask, frames, frames};
  const auto filter = make_filter(backend, test.settings, threads);
  Delays delays;
  filter->run(block, video, delays);
  std::ranges::fill(video, NAN);
  for ([[maybe_unused]] auto iteration : state) filter->run(block, video, delays);
  count_frames(state, frames.count);
  compare(state, test, input.bytes(), video, delays);
}

// Four windows into a new store, with all that a run allocates.
void time_stores(benchmark::State& state, Backend backend) {
  const VideoStore raw = store_of(kCamera, film(Backend::cpu, kCamera).bytes(), 4);
  for ([[maybe_unused]] auto iteration : state) {
    VideoStore filtered(raw.rows(), raw.columns(), sizeof(float), {});
    host::optical::VideoFilter({.backend = backend}, raw, host::optical::Mask(raw.pixels(), 1),
                               filtered, {})
        .finish();
  }
  count_frames(state, raw.frames());
}

void time_reference(benchmark::State& state) {
  const VideoStore raw = store_of(kCamera, film(Backend::cpu, kCamera).bytes());
  const Span frames{0, raw.frames()};
  const std::vector<float> codes = raw.read_floats(raw.whole(frames));
  const std::vector<std::uint8_t> mask(raw.pixels(), 1);
  const model::Clip clip{raw.rows(), raw.columns(), codes, mask};
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(model::filter(clip, frames, {}, model::find_delays(clip, frames, {})));
  }
  count_frames(state, frames.count);
}

// One thread is timed by its CPU time, and anything else by the clock.
template <class... Arguments>
void add(const std::string& name, bool by_clock, Arguments... arguments) {
  auto* added = benchmark::RegisterBenchmark(name.c_str(), arguments...);
  added->Unit(benchmark::kMillisecond);
  if (by_clock) added->UseRealTime();
}

void add_backend(Backend backend) {
  const bool gpu = backend == Backend::cuda;
  const Case usual{"100x100x1024/8-bit", kCamera};
  for (const Case& test : {usual, Case{"100x100x1024/16-bit", {1024, 100, 100, 2}},
                           Case{"100x100x1024/no-delays", kCamera, {.max_delay_steps = 0}},
                           Case{"100x100x1024/largest-settings", kCamera, {1024, 160, 10, 3, 15}},
                           Case{"100x100x128/8-bit", {128, 100, 100, 1}},
                           Case{"32x32x16384/16-bit", {16384, 32, 32, 2}},
                           Case{"256x256x1024/16-bit", {1024, 256, 256, 2}}}) {
    add(fmt::format("{}/{}", to_text(backend), test.name), gpu, time_kernels, backend, 1, test);
  }
  add(fmt::format("{}/store-to-store", to_text(backend)), gpu, time_stores, backend);
  if (!gpu) add("cpu/4-threads", true, time_kernels, backend, 4, usual);
}

}  // namespace
}  // namespace daqloop::kernels::optical

int main(int argc, char** argv) {
  using namespace daqloop::kernels;
  benchmark::Initialize(&argc, argv);
  if (argc == 2 && argv[1] == std::string_view("--avx2")) {
    hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() & ~(HWY_AVX3 | HWY_AVX3_DL));
  } else if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  const GpuStatus gpu = probe_gpu();
  benchmark::AddCustomContext("cpu", cpu_instruction_set());
  benchmark::AddCustomContext("gpu", gpu.description);
  optical::add_backend(Backend::cpu);
  if (gpu.usable) {
    benchmark::AddCustomContext(
        "copy to the gpu", fmt::format("{:.1f} GB/s", measure_host_to_device_bytes_per_s() / 1e9));
    optical::add_backend(Backend::cuda);
  }
  optical::add("reference", false, optical::time_reference);
  return benchmark::RunSpecifiedBenchmarks() == 0 || optical::differs ? 1 : 0;
}

#include <cub/device/device_scan.cuh>

#include "daqloop/kernels/digitizer/cuda/launch.hpp"
#include "daqloop/kernels/digitizer/cuda/levels.cuh"
#include "daqloop/kernels/digitizer/cuda/peaks.cuh"
#include "daqloop/kernels/digitizer/cuda/records.cuh"

namespace daqloop::kernels::digitizer::gpu {
namespace {

constexpr int kBlockThreads = 128;
constexpr int kPeriodThreads = 8;  // That share the windows of one period.

__device__ int thread_index() { return static_cast<int>(blockIdx.x * kBlockThreads + threadIdx.x); }

__global__ void sum_chunks(const __grid_constant__ Job job) {
  const int index = thread_index();
  if (index >= job.extent.chunks) return;
  job.chunks[index].piece =
      last_where(job.pieces, [&](const Piece& piece) { return piece.first_chunk <= index; });
  sum_chunk(View(job, index));
}

__global__ void mark_samples(const __grid_constant__ Job job) {
  const int index = thread_index();
  if (index >= job.extent.chunks) return;
  const View view(job, index);
  const Level level = find_level(view);
  view.own.baseline = level.baseline;
  view.own.threshold = level.threshold;
  if (job.settings.find_records) view.own.above = find_above(view);

  const int due = index - job.extent.first_due_chunk;
  if (due < 0 || due >= job.extent.due_chunks) return;
  const std::uint32_t bits = view.settings.block_bits;
  if (job.settings.keep_levels && view.begin % (1 << bits) == 0) {
    job.levels[view.piece.first_block + (view.begin >> bits) - job.extent.first_due_block] = level;
  }
  Summary summary = job.settings.find_peaks ? find_candidates(view) : Summary{};
  summary.starts_trace = view.begin == 0;
  job.summaries[due + 1] = summary;
  if (due == 0) job.summaries[0] = job.carry->summary;
}

__global__ void mark_kept(const __grid_constant__ Job job) {
  const int due = thread_index();
  if (due >= job.extent.due_chunks) return;
  job.summaries[due + 1].range_start = find_kept(View(job, job.extent.first_due_chunk + due));
}

__global__ void count_results(const __grid_constant__ Job job) {
  const int due = thread_index();
  if (due >= job.extent.due_chunks) return;
  const View view(job, job.extent.first_due_chunk + due);
  Counts counts;
  if (due == 0) job.counts[0] = counts;
  if (job.settings.find_records) {
    for_each_record(view, job.summaries[due], [&](int start, int end, int) {
      ++counts.records;
      counts.samples += end - start;
    });
  }
  if (job.settings.find_peaks) {
    for_each_peak(view, job.summaries[due],
                  [&](std::int64_t, bool is_reported, int) { counts.peaks += is_reported; });
  }
  job.counts[due + 1] = counts;
}

__global__ void write_results(const __grid_constant__ Job job) {
  const int due = thread_index();
  if (due >= job.extent.due_chunks) return;
  const Counts first = job.counts[due];
  const Counts end = job.counts[due + 1];
  const View view(job, job.extent.first_due_chunk + due);
  if (end.records > first.records) write_records(view, job.summaries[due], first);
  if (end.peaks > first.peaks) {
    write_peaks(view, job.summaries[due], job.summaries[due + 1], job.peaks + first.peaks);
  }
}

__global__ void measure_energies(const __grid_constant__ Job job) {
  const Settings& settings = job.settings.algorithms;
  // Spare threads repeat the last period, so that whole warps reach the shuffles.
  const std::uint32_t index = thread_index() / kPeriodThreads;
  const std::uint32_t measured = min(index, job.extent.energies - 1);
  const Periods& periods = job.periods[last_where(
      job.periods, [&](const Periods& some) { return some.earlier <= measured; })];
  const std::uint32_t place = periods.first_place + measured - periods.earlier;
  const std::uint16_t* codes =
      job.codes + (period_start(settings, periods.gate, place) - job.extent.position);
  const std::uint32_t lane = threadIdx.x % kPeriodThreads;
  WindowSums sums;
  for (std::uint32_t i = settings.noise.start + lane; i < settings.noise.stop;
       i += kPeriodThreads) {
    sums.noise += codes[i] ^ polarity_mask(settings);
  }
  for (std::uint32_t i = settings.pulse.start + lane; i < settings.pulse.stop;
       i += kPeriodThreads) {
    const std::uint32_t sample = codes[i] ^ polarity_mask(settings);
    sums.pulse += sample;
    sums.clipped |= sample == settings.full_scale;
  }
  for (int distance = 1; distance < kPeriodThreads; distance *= 2) {
    sums.noise += __shfl_xor_sync(~0U, sums.noise, distance);
    sums.pulse += __shfl_xor_sync(~0U, sums.pulse, distance);
    sums.clipped |= __shfl_xor_sync(~0U, int{sums.clipped}, distance) != 0;
  }
  if (lane == 0 && index == measured)
    job.energies[index] = energy_of(settings, periods, place, sums);
}

// Leaves what the next batch and the host need.
__global__ void hand_over(const __grid_constant__ Job job, bool has_counts) {
  const int index = thread_index();
  if (index < std::ssize(job.next_history)) job.next_history[index] = job.history[index];
  if (index > 0) return;
  const int chunks = job.extent.due_chunks;
  *job.totals = has_counts ? job.counts[chunks] : Counts{};
  if (!has_counts) return;
  const Summary summary = job.summaries[chunks];
  job.carry->summary = summary;
  if (summary.top == Summary::kNoTop) return;
  const View view(job, job.extent.first_due_chunk + chunks - 1);
  job.carry->held = describe_peak(view, summary, summary.top_position);
}

struct AddCounts {
  __device__ Counts operator()(const Counts& a, const Counts& b) const {
    return {a.records + b.records, a.samples + b.samples, a.peaks + b.peaks};
  }
};

// In place. With no space, it only returns how much it needs.
template <class T, class Join>
std::size_t scan(std::span<std::uint8_t> space, T* values, Join join, int due_chunks,
                 cudaStream_t stream) {
  std::size_t bytes = space.size();
  cuda::check(cub::DeviceScan::InclusiveScan(space.data(), bytes, values, values, join,
                                             due_chunks + 1, stream),
              "start a scan");
  return bytes;
}

}  // namespace

std::size_t scan_space_bytes(int due_chunks) {
  return std::max(scan<Summary>({}, nullptr, JoinSummaries{}, due_chunks, nullptr),
                  scan<Counts>({}, nullptr, AddCounts{}, due_chunks, nullptr));
}

void launch(const cuda::Stream& stream, const Job& job) {
  const auto run = [&](auto kernel, std::size_t threads, auto... more) {
    if (threads == 0) return;
    const auto blocks = static_cast<unsigned>((threads - 1) / kBlockThreads + 1);
    kernel<<<blocks, kBlockThreads, 0, stream.get()>>>(job, more...);
    cuda::check(cudaGetLastError(), "start a kernel");
  };
  const Settings& settings = job.settings.algorithms;
  const int due_chunks = job.extent.due_chunks;
  const bool has_counts = due_chunks > 0 && (job.settings.find_records || job.settings.find_peaks);
  if (due_chunks > 0) {
    run(sum_chunks, job.extent.chunks);
    run(mark_samples, job.extent.chunks);
  }
  if (has_counts) {
    if (job.settings.find_records) run(mark_kept, due_chunks);
    scan(job.scan_space, job.summaries, JoinSummaries{sum_hysteresis(settings)}, due_chunks,
         stream.get());
    run(count_results, due_chunks);
    scan(job.scan_space, job.counts, AddCounts{}, due_chunks, stream.get());
    run(write_results, due_chunks);
  }
  run(measure_energies, std::size_t{job.extent.energies} * kPeriodThreads);
  run(hand_over, job.next_history.size(), has_counts);
}

}  // namespace daqloop::kernels::digitizer::gpu

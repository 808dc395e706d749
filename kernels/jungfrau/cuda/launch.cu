#include "daqloop/kernels/jungfrau/backends.hpp"
#include "daqloop/kernels/jungfrau/cuda/conversion.cuh"

namespace daqloop::kernels::jungfrau::gpu {
namespace {

constexpr int kThreads = 128;
// Few, so that the GPU can balance bright blocks against dark ones. Blocks with the same pixels
// start together, and share their constants in the cache.
constexpr std::uint32_t kBlockFrames = 4;

template <class Value, bool kSums, bool kTracks>
void launch_conversion(const cuda::Stream& stream, const Job& job) {
  const auto frames = static_cast<std::uint32_t>(job.plan.frames);
  const std::uint32_t parts = kSums || kTracks ? 1 : (frames + kBlockFrames - 1) / kBlockFrames;
  const dim3 blocks(parts, kPixels / kThreadPixels / kConversionThreads, job.modules);
  convert_frames<Value, kSums, kTracks>
      <<<blocks, kConversionThreads, 0, stream.get()>>>(job, (frames + parts - 1) / parts);
}

// A block takes one row, of image y and module z.
template <class Value>
__global__ void lay_out_rows(Job job, Layout layout, Value* tiles, std::size_t stride) {
  const std::size_t tile = blockIdx.y * job.modules + blockIdx.z;
  const Value* module = static_cast<const Value*>(job.images) + tile * kPixels;
  Value* row = tiles + tile * stride + blockIdx.x * layout.columns;
  const Layout::Source y = layout.row(blockIdx.x);
  for (std::uint32_t column = threadIdx.x; column < layout.columns; column += kThreads) {
    row[column] = layout.value(module, y, layout.column(column), job.plan.first_image + blockIdx.y);
  }
}

__global__ void add_dark_words(const std::uint16_t* words, std::uint32_t stage, DarkSums* sums,
                               std::uint8_t* mask) {
  const std::uint32_t pixel = blockIdx.x * kThreads + threadIdx.x;
  add_dark_word(words[pixel], stage, sums[pixel], mask[pixel]);
}

}  // namespace

void convert(const cuda::Stream& stream, const Job& job) {
  if (job.plan.frames == 0 && job.plan.images == 0) return;
  const bool tracks = job.conversion.tracking_weight > 0;
  with_type_of(job.element, [&]<class Value>(Value) {
    if constexpr (!std::is_unsigned_v<Value>) {
      if (job.conversion.frames_per_image > 1) {
        // Without tracking every window is NaN, so one kernel serves for both.
        launch_conversion<Value, true, true>(stream, job);
      } else if (tracks) {
        launch_conversion<Value, false, true>(stream, job);
      } else {
        launch_conversion<Value, false, false>(stream, job);
      }
    }
  });
  cuda::check(cudaGetLastError(), "start the conversion");
}

void lay_out(const cuda::Stream& stream, const Job& job, const Layout& layout, void* tiles,
             std::size_t stride_bytes) {
  if (job.plan.images == 0) return;
  const dim3 blocks(layout.rows, static_cast<unsigned>(job.plan.images), job.modules);
  with_type_of(job.element, [&]<class Value>(Value) {
    lay_out_rows<<<blocks, kThreads, 0, stream.get()>>>(job, layout, static_cast<Value*>(tiles),
                                                        stride_bytes / sizeof(Value));
  });
  cuda::check(cudaGetLastError(), "start laying out tiles");
}

void add_dark_frame(const cuda::Stream& stream, const std::uint16_t* words, std::uint32_t stage,
                    DarkSums* sums, std::uint8_t* mask) {
  add_dark_words<<<kPixels / kThreads, kThreads, 0, stream.get()>>>(words, stage, sums, mask);
  cuda::check(cudaGetLastError(), "start adding a dark frame");
}

}  // namespace daqloop::kernels::jungfrau::gpu

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "daqloop/core/files.hpp"
#include "daqloop/core/random.hpp"
#include "daqloop/kernels/compression/chunk.hpp"
#include "daqloop/kernels/compression/via_gpu.hpp"
#include "daqloop/reference/bitshuffle.hpp"
#include "kernels/each_backend.hpp"
#include "support/errors.hpp"
#include "support/recordings.hpp"

namespace daqloop::kernels::compression {
namespace {

constexpr std::size_t kBlock = 8192;

Bytes on_cpu(const Bytes& image, std::size_t element_bytes) {
  Bytes chunk(chunk_bound_bytes(image.size()));
  chunk.resize(compress(image, element_bytes, chunk));
  return chunk;
}

std::vector<Bytes> chunks_of(Backend backend, const std::vector<Bytes>& images,
                             std::size_t element_bytes, std::size_t batch = 37) {
  if (backend == Backend::cuda) return compress_via_gpu(images, element_bytes, batch);
  std::vector<Bytes> chunks(images.size());
  std::ranges::transform(images, chunks.begin(),
                         [&](const Bytes& image) { return on_cpu(image, element_bytes); });
  return chunks;
}

// Returns the size of the largest chunk.
std::size_t expect_round_trips(Backend backend, const std::vector<Bytes>& images,
                               std::size_t element_bytes) {
  const std::vector<Bytes> chunks = chunks_of(backend, images, element_bytes);
  std::size_t largest = 0;
  for (std::size_t i = 0; i < images.size(); ++i) {
    SCOPED_TRACE(fmt::format("image {}: {} bytes by {}", i, images[i].size(), element_bytes));
    EXPECT_TRUE(reference::unpack_bitshuffle_lz4(chunks.at(i), element_bytes) == images[i]);
    Bytes plain(images[i].size(), 0xa5);
    decompress(chunks[i], element_bytes, plain);
    EXPECT_TRUE(plain == images[i]);
    largest = std::max(largest, chunks[i].size());
  }
  EXPECT_LE(largest, chunk_bound_bytes(images.front().size()));
  return largest;
}

Bytes noise(std::size_t size, Random& random) {
  Bytes bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
  return bytes;
}

// The elements of one block that has these bit planes, so that a test decides what LZ4 sees.
Bytes with_planes(const Bytes& planes, std::size_t element_bytes) {
  const std::size_t plane_bytes = planes.size() / (8 * element_bytes);
  Bytes elements(planes.size());
  for (std::size_t at = 0; at < planes.size(); ++at) {
    const std::size_t plane = at / plane_bytes;
    std::uint8_t* byte = &elements[at % plane_bytes * 8 * element_bytes + plane / 8];
    for (unsigned bits = planes[at]; bits != 0; bits >>= 1, byte += element_bytes) {
      *byte |= static_cast<std::uint8_t>((bits & 1) << plane % 8);
    }
  }
  return elements;
}

// Stretches of noise, zeros, one byte and the plane before, of up to `longest` bytes each.
Bytes patchwork(std::size_t size, std::size_t element_bytes, std::size_t longest, Random& random) {
  const std::size_t plane_bytes = size / (8 * element_bytes);
  Bytes planes = noise(size, random);
  for (std::size_t at = 0; at < size;) {
    const std::uint64_t kind = random.below(4);
    for (const std::size_t end = std::min(size, at + 1 + random.below(longest)); at < end; ++at) {
      if (kind == 0) planes[at] = 0;
      if (kind == 1 && at > 0) planes[at] = planes[at - 1];
      if (kind == 2 && at >= plane_bytes) planes[at] = planes[at - plane_bytes];
    }
  }
  return with_planes(planes, element_bytes);
}

// Photon counts with read-out noise and some markers of invalid pixels.
Bytes photons(std::size_t pixels, std::size_t element_bytes, double mean, Random& random) {
  Bytes image;
  for (std::size_t i = 0; i < pixels; ++i) {
    const std::uint64_t count = random.chance(1e-3) ? std::uint64_t{1} << (8 * element_bytes - 1)
                                                    : random.poisson(mean) - random.chance(2e-3);
    for (std::size_t byte = 0; byte < element_bytes; ++byte) {
      image.push_back(static_cast<std::uint8_t>(count >> 8 * byte));
    }
  }
  return image;
}

void expect_sizes_work(Backend backend, std::size_t element_bytes) {
  Random random(1, "sizes", element_bytes);
  const std::size_t block = kBlock / element_bytes;
  for (const std::size_t pixels : std::vector<std::size_t>{
           0, 1, 7, 8, 9, 16, 24, 71, 136, 1000, block - 1, block, block + 7, 2 * block + 9}) {
    const std::size_t size = pixels * element_bytes;
    expect_round_trips(backend,
                       {Bytes(size), noise(size, random), Bytes(size, 0xff),
                        photons(pixels, element_bytes, 0.05, random)},
                       element_bytes);
  }
}

ON_EACH_BACKEND(Compression);

TEST_P(Compression, KeepsShortBlocksAndLeftoverElements) {
  for (const std::size_t element_bytes : {2, 4}) expect_sizes_work(backend(), element_bytes);
}

TEST_P(Compression, KeepsLiteralsAndMatchesOfEveryAwkwardLength) {
  Random random(2, "lengths");
  std::vector<Bytes> images;
  // A length takes one more byte at 15, 270 and 525; that of a match counts from 4.
  for (const std::size_t around : {5, 16, 32, 272, 527}) {
    for (std::size_t length = around - 4; length <= around + 5; ++length) {
      for (const std::uint8_t fill : Bytes{0, 0x5a}) {
        Bytes fixed_runs = noise(2048, random), fixed_gaps = fixed_runs;
        for (std::size_t at = 0; at < fixed_runs.size(); ++at) {
          if (at % (length + 3) >= 3) fixed_runs[at] = fill;
          if (at % (length + 9) >= length) fixed_gaps[at] = fill;
        }
        images.push_back(with_planes(fixed_runs, 2));
        images.push_back(with_planes(fixed_gaps, 2));
      }
    }
  }
  expect_round_trips(backend(), images, 2);
}

TEST_P(Compression, ObeysTheRulesForTheEndOfABlock) {
  Random random(3, "ends");
  for (const std::size_t size : {16, 32, 48, 1040, 8192}) {
    std::vector<Bytes> images;
    for (std::size_t run = 4; run <= 16; ++run) {
      for (const std::size_t after : {0, 4, 5, 7, 8}) {
        if (run + after > size) continue;
        Bytes planes = noise(size, random);
        std::fill_n(&planes[size - after - run], run, 0);
        images.push_back(with_planes(planes, 2));
      }
    }
    expect_round_trips(backend(), images, 2);
  }
}

TEST_P(Compression, KeepsOverlappingMatchesAndAlwaysGivesTheSameBytes) {
  Random random(4, "patchwork");
  for (const std::size_t element_bytes : {2, 4}) {
    for (const std::size_t size : {64, 416, 4128, 8192}) {
      std::vector<Bytes> images(44);
      for (std::size_t i = 0; i < images.size(); ++i) {
        images[i] = patchwork(size, element_bytes, std::size_t{4} << i % 11, random);
      }
      expect_round_trips(backend(), images, element_bytes);
      EXPECT_TRUE(chunks_of(backend(), images, element_bytes, 44) ==
                  chunks_of(backend(), images, element_bytes, 5));
    }
  }
}

TEST_P(Compression, KeepsTilesAndShrinksThemAboutAsWellAsLiblz4) {
  Random random(5, "tiles");
  for (const auto& [pixels, element_bytes, mean] :
       {std::tuple<std::size_t, std::size_t, double>{514 * 1030, 2, 0.05},
        {550 * 1039, 4, 3},
        {50'000, 2, 0.001}}) {
    const Bytes image = photons(pixels, element_bytes, mean, random);
    EXPECT_LE(expect_round_trips(backend(), {image}, element_bytes),
              on_cpu(image, element_bytes).size() * 115 / 100);
  }
}

TEST_P(Compression, ShrinksARealFrameAboutAsWellAsTheBitshuffleLibrary) {
  SKIP_WITHOUT_RECORDINGS();
  constexpr std::size_t kLibraryBytes = 184'392;
  constexpr float kSaturated = 32678;  // As the recording has it.
  const std::string file = read_file(test::recordings() / "jungfrau/mod5_conv0.bin");
  Bytes image(file.size() / 2);
  ASSERT_EQ(image.size(), 1U << 20);
  for (std::size_t i = 0; i < image.size() / 2; ++i) {
    float value = 0;
    std::memcpy(&value, &file[4 * i], 4);
    const auto count = static_cast<std::int16_t>(value == kSaturated ? 32767 : std::lround(value));
    std::memcpy(&image[2 * i], &count, 2);
  }
  EXPECT_LE(expect_round_trips(backend(), {image}, 2), kLibraryBytes * 115 / 100);
}

TEST(CpuCompression, WorksForEveryElementSizeAndInstructionSet) {
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    SCOPED_TRACE(hwy::TargetName(left & -left));
    hwy::SetSupportedTargetsForTest(left);
    for (const std::size_t bytes : {1, 2, 4, 8}) expect_sizes_work(Backend::cpu, bytes);
  }
  hwy::SetSupportedTargetsForTest(0);
}

// 17 one-byte elements in blocks of 8, written by hand.
const Bytes kSmallBlocks = {0, 0, 0, 0, 0,    0,    0, 17, 0, 0, 0, 8,        // Header.
                            0, 0, 0, 9, 0x80, 0xff, 1, 0,  0, 0, 0, 0, 0,     // 3, then ones.
                            0, 0, 0, 9, 0x80, 0,    0, 0,  0, 0, 0, 0, 0x80,  // Zeros, then 128.
                            42};

TEST(CpuCompression, ReadsOtherBlockSizes) {
  Bytes plain(17);
  decompress(kSmallBlocks, 1, plain);
  EXPECT_EQ(plain, (Bytes{3, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 128, 42}));
}

TEST(CpuCompression, RefusesDamagedChunks) {
  Bytes plain(17);
  const auto refusal = [&](const Bytes& chunk) {
    return test::input_error([&] { decompress(chunk, 1, plain); });
  };
  for (Bytes cut; cut.size() < kSmallBlocks.size(); cut.push_back(kSmallBlocks[cut.size()])) {
    EXPECT_NE(refusal(cut).find("must follow"), std::string::npos) << cut.size();
  }
  for (const auto& [at, value, cause] :
       {std::tuple<std::size_t, int, const char*>{7, 18, "holds 18"},
        {11, 0, "not a block size"},
        {11, 12, "not a block size"},
        {8, 0xff, "not a block size"},
        {11, 16, "not LZ4 for 16"},
        {12, 0xff, "must follow"},
        {16, 0x70, "not LZ4 for 8"},
        {39, 0, "1 bytes follow"}}) {
    Bytes chunk = kSmallBlocks;
    chunk.resize(std::max(chunk.size(), at + 1));
    chunk[at] = static_cast<std::uint8_t>(value);
    EXPECT_NE(refusal(chunk).find(cause), std::string::npos) << at << ": " << refusal(chunk);
  }
}

TEST(CpuCompression, RefusesWrongArguments) {
  Bytes room(chunk_bound_bytes(24));
  EXPECT_THROW(compress(Bytes(24), 3, room), std::invalid_argument);
  EXPECT_THROW(compress(Bytes(23), 2, room), std::invalid_argument);
  EXPECT_THROW(compress(Bytes(26), 2, room), std::invalid_argument);
}

}  // namespace
}  // namespace daqloop::kernels::compression

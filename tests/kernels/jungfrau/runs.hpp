#pragma once
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "daqloop/core/random.hpp"
#include "daqloop/kernels/jungfrau/processor.hpp"
#include "daqloop/reference/bitshuffle.hpp"
#include "daqloop/reference/jungfrau/conversion.hpp"

// Inputs for the JUNGFRAU kernels, and what they make of them.
namespace daqloop::kernels::jungfrau::test {

using Frame = std::vector<std::uint16_t>;

inline Calibration even_maps(double gain_adu_per_kev, float pedestal_adu) {
  Calibration maps{.mask = Bytes(kPixels)};
  for (auto& gains : maps.gain_adu_per_kev) gains.assign(kPixels, gain_adu_per_kev);
  for (auto& pedestals : maps.pedestal_adu) pedestals.assign(kPixels, pedestal_adu);
  maps.noise_adu[0].assign(kPixels, 1);
  return maps;
}

/// Like a real module's, but one entry in 32 is odd.
inline Calibration awkward_maps(std::uint64_t seed) {
  constexpr std::array kGains = {41.0, -1.44, -0.115};
  constexpr std::array kPedestalsAdu = {2450.0, 13600.0, 14100.0};
  constexpr std::array<double, 12> kOddGains = {0,     -0.0,  NAN,  INFINITY, -INFINITY, 1e-300,
                                                1e300, 1e-45, 1e-7, -1e-7,    1e-20,     3e-3};
  constexpr std::array kOddAdu = {NAN, INFINITY, -INFINITY, 0.0F, 16383.0F, 1e9F};
  Random random(seed, "maps");
  const auto draw = [&](double usual, const auto& odd) {
    return random.below(32) == 0 ? odd[random.below(odd.size())]
                                 : usual * (0.9 + 0.2 * random.uniform());
  };
  Calibration maps = even_maps(0, 0);
  for (std::size_t pixel = 0; pixel < kPixels; ++pixel) {
    for (std::size_t stage = 0; stage < kStages; ++stage) {
      maps.gain_adu_per_kev[stage][pixel] = draw(kGains[stage], kOddGains);
      maps.pedestal_adu[stage][pixel] = static_cast<float>(draw(kPedestalsAdu[stage], kOddAdu));
    }
    maps.noise_adu[0][pixel] = static_cast<float>(draw(25, kOddAdu));
    if (random.below(32) == 0) maps.mask[pixel] = std::uint8_t{1} << random.below(8);
  }
  return maps;
}

/// Each module starts with all 65536 words. The rest is near the pedestal, with odd words that get
/// rarer row by row, so that vectors and warps of every mixture occur.
inline Frame awkward_frame(std::size_t modules, std::uint64_t seed) {
  constexpr std::array<std::uint16_t, 8> kOddWords = {0,      0x3FFF, 0x4000, 0x8000,
                                                      0xC000, 0xFFFF, 0x7000, 0xF000};
  Random random(seed, "frame");
  Frame frame(modules * kPixels);
  for (std::size_t i = 0; i < frame.size(); ++i) {
    const std::size_t pixel = i % kPixels;
    std::uint64_t word = 2200 + random.below(500);
    if (pixel < 65536) {
      word = pixel * 40503 + seed * 12345;
    } else if (random.below(std::uint64_t{1} << (pixel / 32768)) == 0) {
      word = kOddWords[random.below(kOddWords.size())];
    }
    frame[i] = static_cast<std::uint16_t>(word);
  }
  return frame;
}

struct PlainTile {
  Bytes bytes;
  std::uint32_t saturated;
  std::uint32_t invalid;
  bool operator==(const PlainTile&) const = default;

  template <class Value>
  [[nodiscard]] Value at(std::size_t place) const {
    Value value;
    std::memcpy(&value, bytes.data() + place * sizeof(value), sizeof(value));
    return value;
  }
};

struct Output {
  std::vector<PlainTile> tiles;
  std::vector<std::uint32_t> pedestal_bits;  ///< Of all modules.
  bool operator==(const Output&) const = default;
};

inline void append_bits(std::span<const float> values, std::vector<std::uint32_t>& bits) {
  for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value));
}

inline void collect_into(Processor& processor, const Processing& processing, Output& output) {
  for (const Tile& tile : processor.collect()) {
    Bytes bytes(tile.bytes.begin(), tile.bytes.end());
    if (processing.compress) {
      bytes = reference::unpack_bitshuffle_lz4(bytes, processing.element_bytes()).value_or(Bytes());
    }
    if (bytes.size() != processing.tile_bytes()) throw std::runtime_error("a tile is damaged");
    output.tiles.push_back({std::move(bytes), tile.saturated, tile.invalid});
  }
}

/// One run, in batches of these sizes, with as many in flight as may be.
inline Output run(Backend backend, ProcessorSettings settings, std::span<const Calibration> maps,
                  std::span<const Words> frames, const std::vector<std::size_t>& batches) {
  settings.batch_frames = std::ranges::max(batches);
  const auto processor = make_processor(backend, settings, maps);
  Output output;
  for (std::size_t submitted = 0, collected = 0; collected < batches.size(); ++collected) {
    for (; submitted < std::min(batches.size(), collected + Processor::kBatchesInFlight);) {
      const std::size_t size = batches[submitted++];
      processor->submit(frames.first(size), submitted == batches.size());
      frames = frames.subspan(size);
    }
    collect_into(*processor, settings.processing, output);
  }
  for (std::size_t module = 0; module < maps.size(); ++module) {
    append_bits(processor->tracked_pedestals_adu(module), output.pedestal_bits);
  }
  return output;
}

template <class Value>
bool agrees(Value found, double expected, double tolerance) {
  if (std::isnan(expected)) {
    using Bits = std::array<std::uint8_t, sizeof(Value)>;
    return std::bit_cast<Bits>(found) == std::bit_cast<Bits>(kInvalid<Value>);
  }
  if (std::isinf(expected)) return found == kSaturated<Value>;
  return std::abs(static_cast<double>(found) - expected) <= tolerance;
}

inline void expect_tile(const PlainTile& tile, const reference::jungfrau::ModuleImage& expected,
                        const Processing& processing, std::uint64_t image) {
  const auto& values = expected.values;
  EXPECT_EQ(tile.saturated, std::ranges::count(values, kSaturated<double>));
  EXPECT_EQ(tile.invalid, std::ranges::count_if(values, [](double x) { return std::isnan(x); }));
  const std::vector<double> places = reference::jungfrau::tile_of(values, processing, image);
  const std::vector<std::uint32_t> pixels = reference::jungfrau::pixels_of_tile(processing);
  const Element element = processing.element();
  for (std::size_t i = 0; i < places.size(); ++i) {
    const double slack = pixels[i] < kPixels ? expected.tolerances[pixels[i]] : 0;
    if (element == Element::int16   ? agrees(tile.at<std::int16_t>(i), places[i], slack)
        : element == Element::int32 ? agrees(tile.at<std::int32_t>(i), places[i], slack)
                                    : agrees(tile.at<float>(i), places[i], slack)) {
      continue;
    }
    FAIL() << "place " << i << " of image " << image << " is not " << places[i];
  }
}

inline void expect_reference(const Output& output, const Processing& processing,
                             std::span<const Calibration> maps, std::span<const Words> frames) {
  const std::size_t images = (frames.size() - 1) / processing.frames_per_image + 1;
  ASSERT_EQ(output.tiles.size(), images * maps.size());
  std::vector<std::uint32_t> pedestal_bits;
  for (std::size_t module = 0; module < maps.size(); ++module) {
    SCOPED_TRACE(testing::Message() << "module " << module);
    reference::jungfrau::Converter converter(maps[module], processing);
    for (std::size_t i = 0; i < frames.size(); ++i) {
      converter.add(frames[i].subspan(module * kPixels, kPixels));
      if ((i + 1) % processing.frames_per_image != 0 && i + 1 < frames.size()) continue;
      const std::size_t image = i / processing.frames_per_image;
      expect_tile(output.tiles[image * maps.size() + module], converter.take_image(), processing,
                  image);
    }
    append_bits(converter.calibration().pedestal_adu[0], pedestal_bits);
  }
  EXPECT_TRUE(output.pedestal_bits == pedestal_bits);
}

}  // namespace daqloop::kernels::jungfrau::test

#include "daqloop/kernels/digitizer/cpu/simd.hpp"

#include <cstring>

#include "daqloop/kernels/cpu/targets.hpp"

// Compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "daqloop/kernels/digitizer/cpu/simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace daqloop::kernels::digitizer::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Samples = hn::CappedTag<std::uint16_t, kChunkSamples>;
using Words = hn::CappedTag<std::uint32_t, kChunkSamples / 2>;
using Sums = hn::RebindToSigned<Words>;
using Word = hn::Vec<Words>;
constexpr int kSampleLanes = hn::MaxLanes(Samples());
constexpr int kWordLanes = hn::MaxLanes(Words());

template <class Tag>
HWY_INLINE std::uint32_t bits_of(Tag tag, hn::Mask<Tag> mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(tag, mask, bytes);
  std::uint32_t bits = 0;
  std::memcpy(&bits, bytes, (hn::MaxLanes(tag) + 7) / 8);
  return bits;
}

HWY_INLINE Word load_widened(const std::uint16_t* samples) {
  return hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<std::uint16_t, Words>(), samples));
}

void apply_polarity(std::span<const std::uint16_t> codes, std::uint16_t mask,
                    std::uint16_t* HWY_RESTRICT samples) {
  std::size_t i = 0;
  for (; i + kSampleLanes <= codes.size(); i += kSampleLanes) {
    hn::StoreU(hn::Xor(hn::LoadU(Samples(), &codes[i]), hn::Set(Samples(), mask)), Samples(),
               samples + i);
  }
  for (; i < codes.size(); ++i) samples[i] = codes[i] ^ mask;
}

// Adds the two halves of each lane.
HWY_INLINE Word add_halves(Word pairs) {
  return hn::Add(hn::And(pairs, hn::Set(Words(), 0xffff)), hn::ShiftRight<16>(pairs));
}

// Each lane gets the sums over kLength samples. Adding neighbours level by level costs far fewer
// shuffles than a sum across the lanes for each chunk. Even and odd samples stay in their own
// halves of a lane until kHalvesLength of them have been added.
template <int kLength, int kHalvesLength>
HWY_INLINE void sum_runs(const std::uint16_t* samples, Word& sums, Word& differences) {
#if HWY_TARGET == HWY_SCALAR
  std::uint32_t sum = 0, difference = 0;
  for (int i = 0; i < kLength; ++i) {
    sum += samples[i];
    difference += std::abs(samples[i] - samples[i - kSpreadLag]);
  }
  sums = hn::Set(Words(), sum);
  differences = hn::Set(Words(), difference);
#else
  if constexpr (kLength == 2) {
    const auto now = hn::LoadU(Samples(), samples);
    const auto earlier = hn::LoadU(Samples(), samples - kSpreadLag);
    sums = hn::BitCast(Words(), now);
    differences = hn::BitCast(
        Words(), hn::Or(hn::SaturatedSub(now, earlier), hn::SaturatedSub(earlier, now)));
  } else {
    Word a, b, c, d;
    sum_runs<kLength / 2, kHalvesLength>(samples, a, c);
    sum_runs<kLength / 2, kHalvesLength>(samples + kLength / 2 * kWordLanes, b, d);
    sums = hn::Add(hn::ConcatEven(Words(), b, a), hn::ConcatOdd(Words(), b, a));
    differences = hn::Add(hn::ConcatEven(Words(), d, c), hn::ConcatOdd(Words(), d, c));
  }
  if constexpr (kLength == kHalvesLength) {
    sums = add_halves(sums);
    differences = add_halves(differences);
  }
#endif
}

template <int kHalvesLength>
HWY_INLINE void sum_chunks_by(const std::uint16_t* samples, int chunks,
                              std::uint32_t* HWY_RESTRICT sums,
                              std::uint32_t* HWY_RESTRICT differences, Prefetcher& prefetcher) {
  Prefetcher ahead = prefetcher;
  for (int i = 0; i < chunks; i += kWordLanes) {
    ahead.fetch<kWordLanes / 2>();
    Word sum, difference;
    sum_runs<kChunkSamples, kHalvesLength>(samples + i * kChunkSamples, sum, difference);
    hn::StoreU(sum, Words(), sums + i);
    hn::StoreU(difference, Words(), differences + i);
  }
  prefetcher = ahead;
}

void sum_chunks(const Settings& settings, const std::uint16_t* samples, int chunks,
                std::uint32_t* sums, std::uint32_t* differences, Prefetcher& prefetcher) {
  if (settings.full_scale * kChunkSamples / 2 <= 0xffff) {
    sum_chunks_by<kChunkSamples>(samples, chunks, sums, differences, prefetcher);
  } else {
    sum_chunks_by<2>(samples, chunks, sums, differences, prefetcher);
  }
}

HWY_INLINE void order(Word& low, Word& high) {
  const Word lower = hn::Min(low, high);
  high = hn::Max(low, high);
  low = lower;
}

HWY_INLINE Word middle(Word a, Word b, Word c) {
  return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), c));
}

// A window of 15 is three groups of 5, and each group is sorted once for the three windows that
// have it. Sorting equal ranks across the groups then leaves 7 values that can be the median.
void sliding_medians(const std::uint32_t* values, int count, std::uint32_t* HWY_RESTRICT medians) {
  constexpr int kStrip = 256;
  HWY_ALIGN std::uint32_t ranked[5][kStrip + kSlack];
  for (; count > 0; count -= kStrip, values += kStrip, medians += kStrip) {
    const int size = std::min(count, kStrip);
    for (int i = 0; i < (size + kWordLanes - 1) / kWordLanes * kWordLanes + 10; i += kWordLanes) {
      Word group[5];
      DAQLOOP_UNROLL
      for (int j = 0; j < 5; ++j) group[j] = hn::LoadU(Words(), values + i + j);
      constexpr int kNetwork[9][2] = {{0, 1}, {3, 4}, {2, 4}, {2, 3}, {0, 3},
                                      {0, 2}, {1, 4}, {1, 3}, {1, 2}};
      DAQLOOP_UNROLL
      for (const auto& pair : kNetwork) order(group[pair[0]], group[pair[1]]);
      DAQLOOP_UNROLL
      for (int j = 0; j < 5; ++j) hn::Store(group[j], Words(), &ranked[j][i]);
    }
    for (int i = 0; i < size; i += kWordLanes) {
      Word table[5][3];
      DAQLOOP_UNROLL
      for (int rank = 0; rank < 5; ++rank) {
        Word* row = table[rank];
        DAQLOOP_UNROLL
        for (int j = 0; j < 3; ++j) row[j] = hn::LoadU(Words(), &ranked[rank][i + 5 * j]);
        order(row[0], row[1]);
        if (rank < 3) {  // Either way sorts the row; each leaves most of its unused part out.
          order(row[1], row[2]);
          order(row[0], row[1]);
        } else {
          order(row[0], row[2]);
          order(row[1], row[2]);
        }
      }
      hn::StoreU(
          middle(hn::Max(table[0][2], table[1][1]), middle(table[1][2], table[2][1], table[3][0]),
                 hn::Min(table[3][1], table[4][0])),
          Words(), medians + i);
    }
  }
}

// level_of(), in vectors.
void find_levels(const Settings& settings, const std::uint32_t* sums,
                 const std::uint32_t* differences, int count, const LevelArrays& levels) {
  if (!settings.baseline_is_fixed) sliding_medians(sums, count, levels.baselines);
  sliding_medians(differences, count, levels.spreads);
  const auto bits = static_cast<int>(settings.block_bits);
  for (int i = 0; i < count; i += kWordLanes) {
    const Word sum = hn::LoadU(Words(), levels.baselines + i);
    const Word baseline = settings.baseline_is_fixed
                              ? hn::Set(Words(), settings.fixed_baseline)
                              : hn::ShiftRightSame(hn::ShiftLeft<3>(sum), bits - 5);
    const Word spread = hn::ShiftRightSame(hn::LoadU(Words(), levels.spreads + i), bits - 4);
    const Word margin =
        hn::Max(hn::Set(Words(), settings.minimum << 8),
                hn::ShiftRight<2>(hn::Mul(spread, hn::Set(Words(), settings.gain))));
    hn::StoreU(baseline, Words(), levels.baselines + i);
    hn::StoreU(spread, Words(), levels.spreads + i);
    hn::StoreU(hn::Min(hn::ShiftRight<8>(hn::Add(baseline, margin)), hn::Set(Words(), 65535)),
               Words(), levels.thresholds + i);
  }
}

template <bool kWithReach>
HWY_INLINE std::uint32_t mask_above(const std::uint16_t* samples, std::uint32_t threshold,
                                    int reach) {
  const auto limit = hn::Set(Samples(), static_cast<std::uint16_t>(threshold));
  std::uint32_t mask = 0;
  DAQLOOP_UNROLL
  for (int i = 0; i < kChunkSamples; i += kSampleLanes) {
    auto highest = hn::LoadU(Samples(), samples + i);
    if constexpr (kWithReach) {
      highest = hn::Max(highest, hn::Max(hn::LoadU(Samples(), samples + i - reach),
                                         hn::LoadU(Samples(), samples + i + reach)));
    }
    mask |= bits_of(Samples(), hn::Gt(highest, limit)) << i;
  }
  return mask;
}

template <bool kWithReach>
HWY_INLINE void mask_chunks(const Chunks chunks, std::uint32_t chunk_bits, int reach,
                            std::uint32_t* HWY_RESTRICT masks, Prefetcher& prefetcher) {
  Prefetcher ahead = prefetcher;
  for (std::int64_t first = 0; first < chunks.count; first += 4) {
    ahead.fetch<1>();
    DAQLOOP_UNROLL
    for (int i = 0; i < 4; ++i) {
      masks[first + i] =
          mask_above<kWithReach>(chunks.samples + (first + i) * kChunkSamples,
                                 chunks.thresholds[(first + i) >> chunk_bits], reach);
    }
  }
  prefetcher = ahead;
}

// The list comes from a loop of its own: where loads may not pass stores, as in many virtual
// machines, a store whose address depends on each chunk's mask would hold up the next chunk.
std::size_t mark_above(const Settings& settings, const Chunks& chunks, int reach,
                       std::uint32_t* masks, std::uint32_t* marked, Prefetcher& prefetcher) {
  const std::uint32_t chunk_bits = settings.block_bits - kChunkBits;
  if (reach > 0) {
    mask_chunks<true>(chunks, chunk_bits, reach, masks, prefetcher);
  } else if (chunk_bits == 0) {  // As a constant, it saves a third of the loop.
    mask_chunks<false>(chunks, 0, 0, masks, prefetcher);
  } else {
    mask_chunks<false>(chunks, chunk_bits, 0, masks, prefetcher);
  }
  const int count = chunks.count;
  std::fill_n(masks + count, kWordLanes, 0);
  std::size_t found = 0;
  Word indices = hn::Iota(Words(), 0);
  for (int i = 0; i < count; i += kWordLanes) {
    const auto any = hn::Ne(hn::LoadU(Words(), masks + i), hn::Zero(Words()));
    hn::StoreU(hn::Compress(indices, any), Words(), marked + found);
    found += hn::CountTrue(Words(), any);
    indices = hn::Add(indices, hn::Set(Words(), kWordLanes));
  }
  return found;
}

HWY_INLINE void smooth(const std::uint16_t* chunk, int width, ChunkSums& sums) {
  constexpr int kVectors = (kChunkSamples + 4 + kWordLanes - 1) / kWordLanes;
  const std::uint16_t* first = chunk - 2 - width / 2;
  Word totals[kVectors];
  DAQLOOP_UNROLL
  for (int i = 0; i < kVectors; ++i) totals[i] = load_widened(first + i * kWordLanes);
  for (int j = 1; j < width; ++j) {
    DAQLOOP_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      totals[i] = hn::Add(totals[i], load_widened(first + j + i * kWordLanes));
    }
  }
  DAQLOOP_UNROLL
  for (int i = 0; i < kVectors; ++i) {
    hn::StoreU(hn::BitCast(Sums(), totals[i]), Sums(), &sums[i * kWordLanes]);
  }
}

// is_place(), in vectors.
HWY_INLINE std::uint32_t candidates_in(const ChunkSums& sums, std::int32_t threshold) {
  std::uint32_t mask = 0;
  DAQLOOP_UNROLL
  for (int i = 0; i < kChunkSamples; i += kWordLanes) {
    hn::Vec<Sums> y[5];
    DAQLOOP_UNROLL
    for (int j = 0; j < 5; ++j) y[j] = hn::LoadU(Sums(), &sums[i + j]);
    const auto rival = hn::IfThenElse(
        hn::Gt(y[3], y[1]), hn::Sub(hn::Max(y[3], y[4]), hn::Set(Sums(), 1)), hn::Max(y[0], y[1]));
    mask |= bits_of(Sums(), hn::Gt(y[2], hn::Max(rival, hn::Set(Sums(), threshold)))) << i;
  }
  return mask;
}

void find_candidates(const Settings& settings, const Chunks& chunks,
                     std::span<const std::uint32_t> marked, ChunkSums* HWY_RESTRICT sums,
                     std::uint32_t* HWY_RESTRICT candidates) {
  // Two loops, since a load that straddles two recent stores has to wait for them.
  for (std::size_t i = 0; i < marked.size(); ++i) {
    smooth(chunks.samples + marked[i] * kChunkSamples, static_cast<int>(settings.smoothing),
           sums[i]);
  }
  for (std::size_t i = 0; i < marked.size(); ++i) {
    const std::uint32_t block = marked[i] >> (settings.block_bits - kChunkBits);
    candidates[i] = candidates_in(sums[i], sum_threshold(settings, chunks.thresholds[block]));
  }
}

// A window as whole vectors, and a last one of which only some lanes count.
struct VectorWindow {
  HWY_INLINE explicit VectorWindow(Window window)
      : start(window.start),
        last(start + (window.length() - 1) / kWordLanes * kWordLanes),
        last_lanes(hn::VecFromMask(Words(), hn::FirstN(Words(), window.stop - last))) {}

  HWY_INLINE Word sum(const std::uint16_t* period, Word& highest) const {
    Word total = highest = hn::And(load_widened(period + last), last_lanes);
    for (std::size_t i = start; i < last; i += kWordLanes) {
      const Word samples = load_widened(period + i);
      total = hn::Add(total, samples);
      highest = hn::Max(highest, samples);
    }
    return total;
  }

  std::size_t start;
  std::size_t last;
  Word last_lanes;
};

// Both totals from one pass across the lanes.
HWY_INLINE WindowSums totals_of(Word noise, Word pulse) {
#if HWY_TARGET == HWY_SCALAR
  return {hn::GetLane(noise), hn::GetLane(pulse)};
#else
  const hn::Repartition<std::uint64_t, Words> pairs;
  const Word mixed = hn::Add(hn::InterleaveLower(Words(), noise, pulse),
                             hn::InterleaveUpper(Words(), noise, pulse));
  const std::uint64_t both = hn::GetLane(hn::SumOfLanes(pairs, hn::BitCast(pairs, mixed)));
  return {static_cast<std::uint32_t>(both), static_cast<std::uint32_t>(both >> 32)};
#endif
}

void measure_energies(const Settings& settings, const std::uint16_t* samples, std::int64_t position,
                      const Periods& periods, Energy* HWY_RESTRICT energies) {
  const VectorWindow noise(settings.noise);
  const VectorWindow pulse(settings.pulse);
  const Word full_scale = hn::Set(Words(), settings.full_scale);
  for (std::uint32_t i = 0; i < periods.count; ++i) {
    const std::uint32_t place = periods.first_place + i;
    const std::uint16_t* period =
        samples + (period_start(settings, periods.gate, place) - position);
    Word unused, highest;
    WindowSums sums = totals_of(noise.sum(period, unused), pulse.sum(period, highest));
    sums.clipped = !hn::AllFalse(Words(), hn::Eq(highest, full_scale));
    energies[i] = energy_of(settings, periods, place, sums);
  }
}

}  // namespace daqloop::kernels::digitizer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace daqloop::kernels::digitizer::cpu {

HWY_EXPORT(apply_polarity);
void apply_polarity(std::span<const std::uint16_t> codes, std::uint16_t mask,
                    std::uint16_t* samples) {
  HWY_DYNAMIC_DISPATCH(apply_polarity)(codes, mask, samples);
}

HWY_EXPORT(sum_chunks);
void sum_chunks(const Settings& settings, const std::uint16_t* samples, int chunks,
                std::uint32_t* sums, std::uint32_t* differences, Prefetcher& prefetcher) {
  HWY_DYNAMIC_DISPATCH(sum_chunks)(settings, samples, chunks, sums, differences, prefetcher);
}

HWY_EXPORT(find_levels);
void find_levels(const Settings& settings, const std::uint32_t* sums,
                 const std::uint32_t* differences, int count, const LevelArrays& levels) {
  HWY_DYNAMIC_DISPATCH(find_levels)(settings, sums, differences, count, levels);
}

HWY_EXPORT(mark_above);
std::size_t mark_above(const Settings& settings, const Chunks& chunks, int reach,
                       std::uint32_t* masks, std::uint32_t* marked, Prefetcher& prefetcher) {
  return HWY_DYNAMIC_DISPATCH(mark_above)(settings, chunks, reach, masks, marked, prefetcher);
}

HWY_EXPORT(find_candidates);
void find_candidates(const Settings& settings, const Chunks& chunks,
                     std::span<const std::uint32_t> marked, ChunkSums* sums,
                     std::uint32_t* candidates) {
  HWY_DYNAMIC_DISPATCH(find_candidates)(settings, chunks, marked, sums, candidates);
}

HWY_EXPORT(measure_energies);
void measure_energies(const Settings& settings, const std::uint16_t* samples, std::int64_t position,
                      const Periods& periods, Energy* energies) {
  HWY_DYNAMIC_DISPATCH(measure_energies)(settings, samples, position, periods, energies);
}

}  // namespace daqloop::kernels::digitizer::cpu
#endif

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

// Each lane gets the sums over kLength samples. Adding neighbours level by level costs far fewer
// shuffles than a sum across the lanes for each chunk.
template <int kLength>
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
    const Word pairs = hn::BitCast(Words(), now);
    const Word steps = hn::BitCast(
        Words(), hn::Or(hn::SaturatedSub(now, earlier), hn::SaturatedSub(earlier, now)));
    const Word lower = hn::Set(Words(), 0xffff);
    sums = hn::Add(hn::And(pairs, lower), hn::ShiftRight<16>(pairs));
    differences = hn::Add(hn::And(steps, lower), hn::ShiftRight<16>(steps));
  } else {
    Word a, b, c, d;
    sum_runs<kLength / 2>(samples, a, c);
    sum_runs<kLength / 2>(samples + kLength / 2 * kWordLanes, b, d);
    sums = hn::Add(hn::ConcatEven(Words(), b, a), hn::ConcatOdd(Words(), b, a));
    differences = hn::Add(hn::ConcatEven(Words(), d, c), hn::ConcatOdd(Words(), d, c));
  }
#endif
}

void sum_chunks(const std::uint16_t* samples, int chunks, std::uint32_t* HWY_RESTRICT sums,
                std::uint32_t* HWY_RESTRICT differences) {
  for (int i = 0; i < chunks; i += kWordLanes) {
    Word sum, difference;
    sum_runs<kChunkSamples>(samples + i * kChunkSamples, sum, difference);
    hn::StoreU(sum, Words(), sums + i);
    hn::StoreU(difference, Words(), differences + i);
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
HWY_INLINE int mark_chunks(const Chunks chunks, int chunk_bits, int reach,
                           Mark* HWY_RESTRICT marks) {
  Mark* next = marks;
  for (int chunk = 0; chunk < chunks.count; ++chunk) {
    const auto threshold =
        hn::Set(Samples(), static_cast<std::uint16_t>(chunks.thresholds[chunk >> chunk_bits]));
    std::uint32_t mask = 0;
    DAQLOOP_UNROLL
    for (int i = 0; i < kChunkSamples; i += kSampleLanes) {
      const std::uint16_t* samples = chunks.samples + chunk * kChunkSamples + i;
      auto highest = hn::LoadU(Samples(), samples);
      if constexpr (kWithReach) {
        highest = hn::Max(highest, hn::Max(hn::LoadU(Samples(), samples - reach),
                                           hn::LoadU(Samples(), samples + reach)));
      }
      mask |= bits_of(Samples(), hn::Gt(highest, threshold)) << i;
    }
    *next = {chunk, mask};
    next += mask != 0 ? 1 : 0;  // A branch here would be mispredicted at every pulse.
  }
  return static_cast<int>(next - marks);
}

int mark_above(const Settings& settings, const Chunks& chunks, int reach, Mark* marks) {
  const int chunk_bits = static_cast<int>(settings.block_bits) - kChunkBits;
  return reach == 0 ? mark_chunks<false>(chunks, chunk_bits, 0, marks)
                    : mark_chunks<true>(chunks, chunk_bits, reach, marks);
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

void find_candidates(const Settings& settings, const Chunks& chunks, std::span<const Mark> marks,
                     ChunkSums* HWY_RESTRICT sums, std::uint32_t* HWY_RESTRICT candidates) {
  // Two loops, since a load that straddles two recent stores has to wait for them.
  for (std::size_t i = 0; i < marks.size(); ++i) {
    smooth(chunks.samples + marks[i].chunk * kChunkSamples, static_cast<int>(settings.smoothing),
           sums[i]);
  }
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const int block = marks[i].chunk >> (settings.block_bits - kChunkBits);
    candidates[i] = candidates_in(sums[i], sum_threshold(settings, chunks.thresholds[block]));
  }
}

HWY_INLINE std::uint32_t sum_window(const std::uint16_t* period, Window window, Word& highest) {
  Word sum = hn::Zero(Words());
  std::uint32_t i = window.start;
  for (; i + kWordLanes < window.stop; i += kWordLanes) {
    const Word samples = load_widened(period + i);
    sum = hn::Add(sum, samples);
    highest = hn::Max(highest, samples);
  }
  const Word rest =
      hn::IfThenElseZero(hn::FirstN(Words(), window.stop - i), load_widened(period + i));
  highest = hn::Max(highest, rest);
  return hn::GetLane(hn::SumOfLanes(Words(), hn::Add(sum, rest)));
}

void measure_energies(const Settings& settings, const std::uint16_t* samples, std::int64_t position,
                      const Periods& periods, Energy* HWY_RESTRICT energies) {
  for (std::uint32_t i = 0; i < periods.count; ++i) {
    const std::uint32_t place = periods.first_place + i;
    const std::uint16_t* period =
        samples + (period_start(settings, periods.gate, place) - position);
    Word unused = hn::Zero(Words());
    Word highest = hn::Zero(Words());
    WindowSums sums{sum_window(period, settings.noise, unused),
                    sum_window(period, settings.pulse, highest)};
    sums.clipped = !hn::AllFalse(Words(), hn::Eq(highest, hn::Set(Words(), settings.full_scale)));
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
void sum_chunks(const std::uint16_t* samples, int chunks, std::uint32_t* sums,
                std::uint32_t* differences) {
  HWY_DYNAMIC_DISPATCH(sum_chunks)(samples, chunks, sums, differences);
}

HWY_EXPORT(find_levels);
void find_levels(const Settings& settings, const std::uint32_t* sums,
                 const std::uint32_t* differences, int count, const LevelArrays& levels) {
  HWY_DYNAMIC_DISPATCH(find_levels)(settings, sums, differences, count, levels);
}

HWY_EXPORT(mark_above);
int mark_above(const Settings& settings, const Chunks& chunks, int reach, Mark* marks) {
  return HWY_DYNAMIC_DISPATCH(mark_above)(settings, chunks, reach, marks);
}

HWY_EXPORT(find_candidates);
void find_candidates(const Settings& settings, const Chunks& chunks, std::span<const Mark> marks,
                     ChunkSums* sums, std::uint32_t* candidates) {
  HWY_DYNAMIC_DISPATCH(find_candidates)(settings, chunks, marks, sums, candidates);
}

HWY_EXPORT(measure_energies);
void measure_energies(const Settings& settings, const std::uint16_t* samples, std::int64_t position,
                      const Periods& periods, Energy* energies) {
  HWY_DYNAMIC_DISPATCH(measure_energies)(settings, samples, position, periods, energies);
}

}  // namespace daqloop::kernels::digitizer::cpu
#endif

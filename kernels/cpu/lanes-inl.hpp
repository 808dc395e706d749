// The CPU's loops over elements: SIMD vectors of doubles. cuda/lanes.cuh has the same interface.
// No include guard: it is included once for each Highway target, inside that target's namespace.

#define DAQLOOP_LANES inline

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::ScalableTag<double>;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Doubles()));

/// One value for each lane.
struct Real {
  Real() = default;
  HWY_INLINE Real(double value) : lanes(hn::Set(Doubles(), value)) {}
  HWY_INLINE Real(hn::Vec<Doubles> values) : lanes(values) {}
  hn::Vec<Doubles> lanes;
};

HWY_INLINE Real operator+(Real a, Real b) { return hn::Add(a.lanes, b.lanes); }
HWY_INLINE Real operator-(Real a, Real b) { return hn::Sub(a.lanes, b.lanes); }
HWY_INLINE Real operator*(Real a, Real b) { return hn::Mul(a.lanes, b.lanes); }
HWY_INLINE Real operator/(Real a, Real b) { return hn::Div(a.lanes, b.lanes); }
HWY_INLINE void operator+=(Real& a, Real b) { a = a + b; }
HWY_INLINE Real larger(Real a, Real b) { return hn::Max(a.lanes, b.lanes); }
HWY_INLINE Real smaller(Real a, Real b) { return hn::Min(a.lanes, b.lanes); }
HWY_INLINE Real exponential(Real a) { return hn::Exp(Doubles(), a.lanes); }
HWY_INLINE Real logarithm(Real a) { return hn::Log(Doubles(), a.lanes); }

/// Lane i takes the value of lane i - distance, or `fill` if there is none.
HWY_INLINE Real shifted_up(Real values, int distance, Real fill) {
  const hn::RebindToSigned<Doubles> integers;
  const auto source = hn::Iota(integers, -distance);
  const auto indices =
      hn::IndicesFromVec(Doubles(), hn::And(source, hn::Set(integers, kLanes - 1)));
  return hn::IfThenElse(hn::FirstN(Doubles(), distance), fill.lanes,
                        hn::TableLookupLanes(values.lanes, indices));
}

HWY_INLINE Real last_lane(Real values) {
  const hn::RebindToSigned<Doubles> integers;
  return hn::TableLookupLanes(values.lanes,
                              hn::IndicesFromVec(Doubles(), hn::Set(integers, kLanes - 1)));
}

/// The elements that one step of a loop covers. The last step may reach past the end.
struct Step {
  int first;
  int remaining;

  [[nodiscard]] HWY_INLINE Real index() const { return Real(hn::Iota(Doubles(), 0)) + first; }
  /// `values` must be padded to a multiple of 32.
  [[nodiscard]] HWY_INLINE Real load_padded(const double* values) const {
    return hn::LoadU(Doubles(), values + first);
  }
  /// Zero past the end.
  [[nodiscard]] HWY_INLINE Real load(const std::uint32_t* values) const {
    const hn::Rebind<std::uint32_t, Doubles> words;
    auto loaded = hn::Zero(words);
    if (HWY_LIKELY(remaining >= kLanes)) {
      loaded = hn::LoadU(words, values + first);
    } else {
      std::uint32_t tail[kLanes] = {};
      for (int i = 0; i < remaining; ++i) tail[i] = values[first + i];
      loaded = hn::LoadU(words, tail);
    }
    // Only signed integers convert, so go by way of value - 2^31.
    const auto lowered = hn::BitCast(hn::Rebind<std::int32_t, Doubles>(),
                                     hn::Xor(loaded, hn::Set(words, 0x8000'0000)));
    return Real(hn::PromoteTo(Doubles(), lowered)) + 0x1p31;
  }
};

/// Within one loop: the sum of all elements so far, this one included.
class RunningSum {
 public:
  HWY_INLINE RunningSum() : carry_(0) {}
  HWY_INLINE Real add(Real values) {
    for (int distance = 1; distance < kLanes; distance *= 2) {
      values += shifted_up(values, distance, 0);
    }
    const Real sums = values + carry_;
    carry_ += last_lane(values);
    return sums;
  }

 private:
  Real carry_;
};

/// Within one loop: the value of the element before. The first element gets 1.
class Previous {
 public:
  HWY_INLINE Previous() : carry_(1) {}
  HWY_INLINE Real exchange(Real values) {
    const Real before = shifted_up(values, 1, carry_);
    carry_ = last_lane(values);
    return before;
  }

 private:
  Real carry_;
};

/// Calls `add_terms(step, sums)` over `size` elements in order, and returns the N totals.
template <int N, class AddTerms>
HWY_INLINE Vector<N> sum_over(int size, AddTerms add_terms) {
  Real sums[N];
  DAQLOOP_UNROLL
  for (int i = 0; i < N; ++i) sums[i] = 0;
  for (int first = 0; first < size; first += kLanes) add_terms(Step{first, size - first}, sums);
  Vector<N> totals;
  DAQLOOP_UNROLL
  for (int i = 0; i < N; ++i) totals[i] = hn::GetLane(hn::SumOfLanes(Doubles(), sums[i].lanes));
  return totals;
}

#pragma once
#include <array>
#include <cmath>
#include <cstddef>

namespace daqloop::host::optical {

/// A linear fit of up to 6 terms. One factorisation serves every leading subset of them, which lets
/// a caller see how many terms its points can bear.
class LeastSquares {
 public:
  static constexpr std::size_t kMostTerms = 6;
  using Terms = std::array<double, kMostTerms>;

  void add(const Terms& terms) {
    for (std::size_t i = 0; i < kMostTerms; ++i) {
      for (std::size_t j = 0; j <= i; ++j) lower_[i][j] += terms[i] * terms[j];
    }
  }

  /// Call once, after the last add(). Returns how many leading terms are independent.
  std::size_t factor() {
    for (std::size_t i = 0; i < kMostTerms; ++i) {
      const double diagonal = lower_[i][i];
      for (std::size_t j = 0; j <= i; ++j) {
        double rest = lower_[i][j];
        for (std::size_t k = 0; k < j; ++k) rest -= lower_[i][k] * lower_[j][k];
        if (j == i && rest <= 1e-9 * diagonal) return i;
        lower_[i][j] = j == i ? std::sqrt(rest) : rest / lower_[j][j];
      }
    }
    return kMostTerms;
  }

  /// The coefficients, from the sums of each term times the values.
  [[nodiscard]] Terms solve(const Terms& sums, std::size_t count) const {
    Terms result = whiten(sums, count);
    for (std::size_t i = count; i-- > 0;) {
      for (std::size_t k = i + 1; k < count; ++k) result[i] -= lower_[k][i] * result[k];
      result[i] /= lower_[i][i];
    }
    return result;
  }

  /// Of this combination of the coefficients, if each value has a variance of 1.
  [[nodiscard]] double variance(const Terms& weights, std::size_t count) const {
    const Terms white = whiten(weights, count);
    return dot(white, white);
  }

  static double dot(const Terms& a, const Terms& b) {
    double sum = 0;
    for (std::size_t i = 0; i < kMostTerms; ++i) sum += a[i] * b[i];
    return sum;
  }

 private:
  [[nodiscard]] Terms whiten(const Terms& terms, std::size_t count) const {
    Terms result{};
    for (std::size_t i = 0; i < count; ++i)
      result[i] = (terms[i] - dot(lower_[i], result)) / lower_[i][i];
    return result;
  }

  std::array<Terms, kMostTerms> lower_{};
};

}  // namespace daqloop::host::optical

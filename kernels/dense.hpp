#pragma once
#include <array>
#include <cmath>

#include "daqloop/kernels/portable.hpp"

namespace daqloop::kernels {

template <int N>
using Vector = std::array<double, N>;

/// A symmetric matrix is stored as its lower triangle, row by row.
DAQLOOP_PORTABLE constexpr int triangle(int rows) { return rows * (rows + 1) / 2; }
DAQLOOP_PORTABLE constexpr int packed(int row, int column) { return triangle(row) + column; }
template <int N>
using Symmetric = Vector<triangle(N)>;

/// N values of a longer vector, from `first` on.
template <int N, std::size_t M>
DAQLOOP_PORTABLE Vector<N> slice(const std::array<double, M>& values, int first) {
  Vector<N> part;
  DAQLOOP_UNROLL
  for (int i = 0; i < N; ++i) part[i] = values[first + i];
  return part;
}

/// Solves a small symmetric positive definite system, as L D L'. The units of the unknowns do not
/// matter. Every index is known at compile time, so on a GPU it stays in registers.
template <int N>
class SymmetricSolver {
 public:
  DAQLOOP_PORTABLE explicit SymmetricSolver(const Symmetric<N>& matrix) : factor_(matrix) {
    DAQLOOP_UNROLL
    for (int j = 0; j < N; ++j) {
      const double pivot = factor_[packed(j, j)];
      definite_ = definite_ && pivot > kLeastPivot * std::fabs(matrix[packed(j, j)]);
      factor_[packed(j, j)] = 1 / pivot;
      DAQLOOP_UNROLL
      for (int i = N - 1; i > j; --i) {
        const double multiple = factor_[packed(i, j)] * factor_[packed(j, j)];
        DAQLOOP_UNROLL
        for (int k = j + 1; k <= i; ++k) factor_[packed(i, k)] -= multiple * factor_[packed(k, j)];
        factor_[packed(i, j)] = multiple;
      }
    }
  }

  /// False for a matrix that is indefinite, singular to within rounding, or holds a NaN.
  [[nodiscard]] DAQLOOP_PORTABLE bool definite() const { return definite_; }

  [[nodiscard]] DAQLOOP_PORTABLE Vector<N> solve(Vector<N> values) const {
    DAQLOOP_UNROLL
    for (int i = 0; i < N; ++i) {
      DAQLOOP_UNROLL
      for (int j = 0; j < i; ++j) values[i] -= factor_[packed(i, j)] * values[j];
    }
    DAQLOOP_UNROLL
    for (int i = N - 1; i >= 0; --i) {
      values[i] *= factor_[packed(i, i)];
      DAQLOOP_UNROLL
      for (int j = i + 1; j < N; ++j) values[i] -= factor_[packed(j, i)] * values[j];
    }
    return values;
  }

  [[nodiscard]] DAQLOOP_PORTABLE Vector<N> inverse_column(int column) const {
    Vector<N> unit;
    DAQLOOP_UNROLL
    for (int i = 0; i < N; ++i) unit[i] = i == column ? 1 : 0;
    return solve(unit);
  }

 private:
  static constexpr double kLeastPivot = 1e-14;

  Symmetric<N> factor_;  ///< L below the diagonal, 1 / D on it.
  bool definite_ = true;
};

}  // namespace daqloop::kernels

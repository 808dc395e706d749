#pragma once
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace daqloop {

/// A xoshiro256++ stream keyed by seed, purpose and index, so that no draw depends on the order in
/// which other streams are used. The distributions are ours: those of <random> differ by library.
class Random {
 public:
  Random(std::uint64_t seed, std::string_view purpose, std::uint64_t index = 0);

  std::uint64_t bits() {
    const std::uint64_t result = std::rotl(state_[0] + state_[3], 23) + state_[0];
    const std::uint64_t shifted = state_[1] << 17;
    state_[2] ^= state_[0];
    state_[3] ^= state_[1];
    state_[1] ^= state_[2];
    state_[0] ^= state_[3];
    state_[2] ^= shifted;
    state_[3] = std::rotl(state_[3], 45);
    return result;
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// In [0, count), with a bias under count / 2^64.
  std::uint64_t below(std::uint64_t count) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::uint64_t>((static_cast<Wide>(bits()) * count) >> 64);
  }
  bool chance(double probability) { return uniform() < probability; }

  double exponential();  ///< Mean 1.
  double normal();       ///< Mean 0, standard deviation 1.
  std::uint64_t poisson(double mean);

 private:
  std::uint64_t poisson_by_rejection(double mean);

  std::array<std::uint64_t, 4> state_{};
  double spare_normal_ = 0;
  bool has_spare_normal_ = false;
};

}  // namespace daqloop

#pragma once
#include <cstddef>
#include <string>
#include <vector>

namespace daqloop::host {

/// This process among those that mpirun or srun started together. Alone, it is rank 0 of 1.
struct Rank {
  std::size_t index = 0;
  std::size_t count = 1;
  std::size_t index_on_machine = 0;
  std::string
      job;  ///< The same in all of them. Not all launchers give one, or a new one each time.

  /// Its share of `items`: neighbours, in order, and as even as can be.
  [[nodiscard]] std::vector<std::size_t> share_of(const std::vector<std::size_t>& items) const {
    const auto start = [&](std::size_t rank) {
      return items.begin() + static_cast<std::ptrdiff_t>(items.size() * rank / count);
    };
    return {start(index), start(index + 1)};
  }
};

/// From the environment that Open MPI, a PMI launcher such as MPICH's, or srun gives. Throws
/// InputError if that makes no sense.
Rank rank_of_this_process();

}  // namespace daqloop::host

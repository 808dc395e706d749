#pragma once
#include <ctime>

namespace daqloop::testbench {

/// Runs from its making.
class Stopwatch {
 public:
  /// The thread's own time, which a busy machine leaves alone, suits only work that waits for no
  /// GPU and no other thread.
  enum class Kind { wall, this_thread };

  explicit Stopwatch(Kind kind = Kind::wall) : kind_(kind), start_s_(now_s()) {}
  [[nodiscard]] double elapsed_s() const { return now_s() - start_s_; }

 private:
  [[nodiscard]] double now_s() const {
    timespec now{};
    clock_gettime(kind_ == Kind::wall ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
  }

  Kind kind_;
  double start_s_;
};

}  // namespace daqloop::testbench

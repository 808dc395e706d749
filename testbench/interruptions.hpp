#pragma once
#include <csignal>
#include <stdexcept>

namespace daqloop::testbench {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("the run was interrupted") {}
};

/// While it lives, Ctrl-C and SIGTERM only set a flag, so that finished work can be stored.
class Interruptions {
 public:
  Interruptions()
      : on_interrupt_(std::signal(SIGINT, note)), on_terminate_(std::signal(SIGTERM, note)) {}
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions() {
    std::signal(SIGINT, on_interrupt_);
    std::signal(SIGTERM, on_terminate_);
    has_come_ = 0;
  }

  static bool has_come() { return has_come_ != 0; }

 private:
  static void note(int) { has_come_ = 1; }
  static inline volatile std::sig_atomic_t has_come_ = 0;
  void (*on_interrupt_)(int);
  void (*on_terminate_)(int);
};

inline void stop_if_interrupted() {
  if (Interruptions::has_come()) throw Interrupted();
}

}  // namespace daqloop::testbench

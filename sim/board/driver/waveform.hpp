#pragma once
#include "daqloop/sim/board/abi.h"
#include "daqloop/sim/board/driver/pins.hpp"

#ifdef DAQLOOP_TRACED
#include <csignal>
#include <cstdio>
#include <optional>

#include "verilated_fst_c.h"
#endif

namespace daqloop::driver {

#ifdef DAQLOOP_TRACED
inline constexpr bool kTraced = true;

/// Writes the signals to an FST file, inside a window of time. The file appears when it is whole.
class Waveform {
 public:
  ~Waveform() { close(); }

  void request(Vboard& top, const DaqloopTrace& trace) {
    top_ = &top;
    path_ = trace.path;
    first_ps_ = trace.first_ps;
    last_ps_ = trace.last_ps;
  }

  /// Falling edges have no time of their own, so they are drawn halfway to the next rising one.
  void dump_before(std::uint64_t edge_ps) {
    if (file_) dump(dumped_ps_ + (edge_ps - dumped_ps_) / 2);
  }

  void dump(std::uint64_t time_ps) {
    if (top_ == nullptr || time_ps < first_ps_ || (file_ && time_ps <= dumped_ps_)) return;
    if (time_ps > last_ps_) return close();
    if (!file_ && !open()) return;
    file_->dump(time_ps);
    dumped_ps_ = time_ps;
  }

  void close() {
    top_ = nullptr;
    if (!file_) return;
    if (open_one_ == this) open_one_ = nullptr;
    file_->close();
    file_.reset();
    std::rename(unfinished_path().c_str(), path_.c_str());
  }

 private:
  [[nodiscard]] std::string unfinished_path() const { return path_ + ".part"; }

  bool open() {
    // Verilator's writer does not check that it has a file.
    std::FILE* writable = std::fopen(unfinished_path().c_str(), "w");
    if (writable == nullptr) {
      close();
      return false;
    }
    std::fclose(writable);
    top_->trace(&file_.emplace(), 99);
    file_->open(unfinished_path().c_str());
    open_one_ = this;
    for (const int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(crash, rescue);
    return true;
  }

  // Not safe in a handler, but the process is lost anyway, and its last cycles say why.
  static void rescue(int crash) {
    std::signal(crash, SIG_DFL);
    if (open_one_ != nullptr) open_one_->close();
    std::raise(crash);
  }

  static inline Waveform* open_one_ = nullptr;
  Vboard* top_ = nullptr;  ///< Null unless more is wanted.
  std::string path_;
  std::uint64_t first_ps_ = 0, last_ps_ = 0, dumped_ps_ = 0;
  std::optional<VerilatedFstC> file_;
};

#else
inline constexpr bool kTraced = false;

struct Waveform {
  void request(Vboard&, const DaqloopTrace&) {}
  void dump_before(std::uint64_t) {}
  void dump(std::uint64_t) {}
  void close() {}
};
#endif

}  // namespace daqloop::driver

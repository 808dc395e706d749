#pragma once
#include "daqloop/sim/board/driver/pins.hpp"

#ifdef DAQLOOP_COVERED
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "verilated_cov.h"
#include "verilated_syms.h"
#endif

namespace daqloop::driver {

#ifdef DAQLOOP_COVERED

/// Verilator counts lines and cover points. Its toggles take minutes to compile, and some versions
/// take one edge for both, so this class compares the signals' memory from edge to edge instead.
///
/// The file is Verilator's, with a line `C 'keys' count` for each point, and two more kinds:
///   P 'keys' count    counted before start(), while the flip-flops held random values;
///   T scope.name bits a digit for each bit, lowest first: 1 if it rose, plus 2 if it fell.
class Coverage {
 public:
  explicit Coverage(VerilatedContext& context) : context_(context) {}

  void start() {
    context_.coveragep()->forcePerInstance(true);
    keep_power_up_counts();
    context_.coveragep()->zero();
    for (const auto& [scope_name, scope] : *context_.scopeNameMap()) {
      if (scope->varsp() == nullptr) continue;
      for (const auto& [name, variable] : *scope->varsp())
        watch(std::string(scope_name) + '.' + name, variable);
    }
    std::sort(places_.begin(), places_.end());
    places_.erase(std::unique(places_.begin(), places_.end()), places_.end());
    histories_.resize(places_.size());
    for (std::size_t i = 0; i < places_.size(); ++i)
      std::memcpy(histories_[i].last, reinterpret_cast<const void*>(places_[i]), kBlockBytes);
  }

  void sample() {
    History* history = histories_.data();
    for (const std::uintptr_t place : places_) {
      const auto* block = reinterpret_cast<const char*>(place);
      if (std::memcmp(block, history->last, kBlockBytes) != 0) history->follow(block);
      ++history;
    }
  }

  void write(const char* path) const {
    context_.coveragep()->write(path);
    std::ofstream file(path, std::ios::app);
    file << power_up_counts_;
    for (const Signal& signal : signals_) {
      file << "T " << signal.name << ' ';
      for (std::size_t bit = 0; bit < signal.elements * signal.bits; ++bit) {
        const std::size_t within = bit % signal.bits;
        file << edges_of(signal.address + bit / signal.bits * signal.stride + within / 8,
                         within % 8);
      }
      file << '\n';
    }
  }

 private:
  static constexpr std::size_t kLargestArrayBits = 1024;  // A larger one is a memory.

  // Blocks are aligned, so that each lies in the same page as the signal that it is read for.
  static constexpr std::size_t kBlockBytes = 128;

  struct History {
    typedef std::uint8_t Lane __attribute__((vector_size(16)));
    static constexpr std::size_t kLanes = kBlockBytes / sizeof(Lane);

    void follow(const char* block) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kLanes; ++i) {
        Lane now;
        std::memcpy(&now, block + i * sizeof now, sizeof now);
        rose[i] |= now & ~last[i];
        fell[i] |= last[i] & ~now;
        last[i] = now;
      }
    }
    [[nodiscard]] int edges(std::size_t byte, std::size_t bit) const {
      const std::size_t lane = byte / sizeof(Lane);
      byte %= sizeof(Lane);
      return (rose[lane][byte] >> bit & 1) + 2 * (fell[lane][byte] >> bit & 1);
    }

    Lane last[kLanes], rose[kLanes], fell[kLanes];
  };
  struct Signal {
    std::string name;
    std::uintptr_t address;
    std::size_t elements, stride, bits;
  };

  static std::uintptr_t block_at(std::uintptr_t address) { return address - address % kBlockBytes; }

  template <class Variable>
  void watch(std::string name, const Variable& variable) {
    if (variable.isParam() || variable.vltype() < VLVT_UINT8 || variable.vltype() > VLVT_WDATA)
      return;
    Signal signal{std::move(name), reinterpret_cast<std::uintptr_t>(variable.datap()),
                  variable.totalSize() / variable.entSize(), variable.entSize()};
    if constexpr (requires { variable.entBits(); }) {
      signal.bits = variable.entBits();
    } else {
      signal.bits = variable.packed().elements();
    }
    if (signal.elements > 1 && signal.elements * signal.bits > kLargestArrayBits) return;
    const std::uintptr_t end = signal.address + variable.totalSize();
    for (std::uintptr_t place = block_at(signal.address); place < end; place += kBlockBytes)
      places_.push_back(place);
    signals_.push_back(std::move(signal));
  }

  [[nodiscard]] int edges_of(std::uintptr_t address, std::size_t bit) const {
    const auto place = std::lower_bound(places_.begin(), places_.end(), block_at(address));
    return histories_[place - places_.begin()].edges(address % kBlockBytes, bit);
  }

  // Verilator gives its counts only as a file.
  void keep_power_up_counts() {
    const int descriptor = memfd_create("coverage", MFD_CLOEXEC);
    if (descriptor < 0) throw Fault{"there is no memory file for the coverage"};
    const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
    context_.coveragep()->write(path.c_str());
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with("C ")) power_up_counts_ += 'P' + line.substr(1) + '\n';
    }
    close(descriptor);
  }

  VerilatedContext& context_;
  std::string power_up_counts_;
  std::vector<Signal> signals_;
  std::vector<std::uintptr_t> places_;  ///< Of the blocks, ascending.
  std::vector<History> histories_;      ///< One for each place.
};

#else

struct Coverage {
  explicit Coverage(VerilatedContext&) {}
  void start() {}
  void sample() {}
  void write(const char*) const {}
};

#endif

}  // namespace daqloop::driver

// Implements abi.h around a Verilated top. The builder compiles this file with the model.
#include <cstdarg>
#include <cstdio>
#include <string_view>
#include <utility>

#include "daqloop/sim/board/driver/axil.hpp"
#include "daqloop/sim/board/driver/coverage.hpp"
#include "daqloop/sim/board/driver/ethernet.hpp"
#include "daqloop/sim/board/driver/stimulus.hpp"
#include "daqloop/sim/board/driver/waveform.hpp"

namespace daqloop::driver {
namespace {

constexpr int kResetCycles = 16;

/// A context that starts no threads, and gives flip-flops and memories random first values.
struct Context : VerilatedContext {
  explicit Context(const DaqloopBoardConfig& config) {
    daqloop_open_mutants(config.mutant);
    threads(1);
    if (kTraced) traceEverOn(true);
    randReset(2);
    seed_from(Random(config.seed, "board power-up", config.power_up));
  }

  void seed_from(Random random) { randSeed(1 + static_cast<int>(random.below(0x7FFF'FFFE))); }
};

// eval() also empties the message queues of worker threads, of which there are none here. Where
// this Verilator's inner function is known, calling it directly is a tenth faster. A trace
// needs eval() to mark what has changed.
template <class Model>
void evaluate(Model& top) {
  if constexpr (!kTraced && requires { Vboard___024root___eval(top.rootp); }) {
    Vboard___024root___eval(top.rootp);
  } else {
    top.eval();
  }
}

class Board;
thread_local Board* active_board = nullptr;  // For the runtime's hooks, which take no context.

class Board {
 public:
  explicit Board(const DaqloopBoardConfig& config)
      : config_(config),
        context_(config),
        top_(&context_, ""),
        coverage_(context_),
        axil_(config.seed),
        network_edge_ps_(config.network_period_ps),
        stimulus_edge_ps_(config.stimulus_phase_ps + config.stimulus_period_ps) {
    for (unsigned link = 0; link < kLinks; ++link) {
      sinks_.emplace_back(link, config);
      sources_.emplace_back(link, config);
    }
    // Variants draw different numbers of first values, but must agree on $urandom.
    context_.seed_from(Random(config.seed, "board $urandom"));
    guarded([&] { reset(); });
  }

  // The model's destructor reaches its context through the thread.
  ~Board() { Verilated::threadContextp(&context_); }

  void trace(const DaqloopTrace* trace) {
    Verilated::threadContextp(&context_);
    trace != nullptr ? waveform_.request(top_, *trace) : waveform_.close();
  }

  void write_coverage(const char* path) const { coverage_.write(path); }

  void advance(const DaqloopAdvance& request, DaqloopEvents& events) {
    sent_.clear();
    replies_.clear();
    dropped_cycles_.clear();
    guarded([&] {
      if (request.finishes != 0) return top_.final();
      queue(request);
      if (request.reset_until_ps > now_ps_) begin_reset(request.reset_until_ps);
      if (top_.net_rst_i != 0) run_in_reset(request.until_ps);
      if (top_.net_rst_i == 0) run(request.until_ps);
    });
    if (!fault_texts_.empty()) {
      waveform_.dump(now_ps_);
      waveform_.close();
    }
    events = {now_ps_,
              network_cycles_,
              stimulus_.queued_cycles(),
              sent_.data(),
              sent_.size(),
              replies_.data(),
              replies_.size(),
              dropped_cycles_.data(),
              dropped_cycles_.size(),
              nullptr,
              0};
    faults_.clear();
    for (const std::string& text : fault_texts_) faults_.push_back({network_cycles_, text.c_str()});
    events.faults = faults_.data();
    events.fault_count = faults_.size();
  }

  /// Verilator prints an assertion's message, then stops.
  void print(std::string_view text) {
    // To Verilator that is only a warning: "%Warning: NAME:0: $readmem file not found".
    if (const std::size_t end = text.find(":0: $readmem file not found"); end != text.npos) {
      const std::size_t name = text.find(": ") + 2;
      if (end > name) {
        fault_texts_.push_back("$readmem: the file \"" +
                               std::string(text.substr(name, end - name)) +
                               "\" was not found among your RTL");
      }
      return;
    }
    const std::size_t start = std::min(text.find("%Error: "), text.find("%Fatal: "));
    if (start == std::string_view::npos) {
      std::fwrite(text.data(), 1, text.size(), stderr);  // Standard output is for results.
      return;
    }
    flush_message();
    text.remove_prefix(start + std::string_view("%Error: ").size());
    message_ = text.substr(0, text.find_last_not_of('\n') + 1);
  }

  /// A fault with the message printed before it, if there was one.
  void add_fault(std::string text) {
    fault_texts_.push_back(message_.empty() ? std::move(text) : std::exchange(message_, {}));
  }

 private:
  /// No stop followed it, so it was only a $display.
  void flush_message() {
    if (!message_.empty()) std::fprintf(stderr, "%%Error: %s\n", message_.c_str());
    message_.clear();
  }

  template <class Action>
  void guarded(Action action) {
    if (!fault_texts_.empty()) return;
    active_board = this;
    Verilated::threadContextp(&context_);
    try {
      action();
    } catch (const Fault& fault) {
      fault_texts_.push_back(fault.text);
    }
    flush_message();
    active_board = nullptr;
  }

  void reset() {
    if (config_.network_period_ps == 0 || config_.stimulus_period_ps == 0) {
      throw Fault{"a clock period is zero"};
    }
    top_.eth_tx_tready_i = top_.eth_rx_tvalid_i = top_.eth_rx_tlast_i = 0;
    stimulus_.drive(top_);
    drive_network();
    top_.net_rst_i = top_.stim_rst_i = 1;
    for (int cycle = 0; cycle < kResetCycles; ++cycle) {
      context_.assertOn(cycle >= kResetCycles / 2);  // The first values are random.
      if (cycle == kResetCycles / 2) coverage_.start();
      top_.net_clk_i = top_.stim_clk_i = 0;
      top_.eval();
      coverage_.sample();
      top_.net_clk_i = top_.stim_clk_i = 1;
      top_.eval();
      coverage_.sample();
    }
    top_.net_rst_i = top_.stim_rst_i = 0;
  }

  void queue(const DaqloopAdvance& request) {
    stimulus_.queue(request.stimulus, request.stimulus_cycles);
    for (std::size_t i = 0; i < request.access_count; ++i) axil_.queue(request.accesses[i]);
    for (std::size_t i = 0; i < request.received_count; ++i) {
      const DaqloopFrame& frame = request.received[i];
      if (frame.link >= kLinks) throw Fault{"the board has no link " + std::to_string(frame.link)};
      sources_[frame.link].queue(frame);
    }
    if (request.hold_until_ps == nullptr) return;
    for (unsigned link = 0; link < kLinks; ++link) {
      sinks_[link].hold_until(request.hold_until_ps[link]);
    }
  }

  void begin_reset(std::uint64_t until_ps) {
    reset_until_ps_ = until_ps;
    if (top_.net_rst_i != 0) return;
    top_.net_rst_i = top_.stim_rst_i = 1;
    top_.eth_tx_tready_i = top_.eth_rx_tvalid_i = 0;
    AxilMaster::rest(top_);
    axil_.restart();
    for (FrameSink& sink : sinks_) sink.lose_open_frame();
    for (FrameSource& source : sources_) source.lose_due_frames(now_ps_);
  }

  // The network's pins mean nothing during a reset, so they are neither driven nor checked.
  void run_in_reset(std::uint64_t until_ps) {
    const std::uint64_t end_ps = std::min(until_ps, reset_until_ps_);
    while (fault_texts_.empty() && std::min(network_edge_ps_, stimulus_edge_ps_) <= end_ps) {
      now_ps_ = std::min(network_edge_ps_, stimulus_edge_ps_);
      stimulus_.drive(top_);
      top_.net_clk_i = top_.stim_clk_i = 0;
      top_.eval();
      waveform_.dump_before(now_ps_);
      if (now_ps_ == stimulus_edge_ps_) {
        stimulus_.sample(top_, dropped_cycles_);
        stimulus_edge_ps_ += config_.stimulus_period_ps;
        top_.stim_clk_i = 1;
      }
      if (now_ps_ == network_edge_ps_) {
        ++network_cycles_;
        network_edge_ps_ += config_.network_period_ps;
        top_.net_clk_i = 1;
      }
      context_.time(now_ps_);
      top_.eval();
      coverage_.sample();
      waveform_.dump(now_ps_);
    }
    if (!fault_texts_.empty()) return;
    now_ps_ = std::max(now_ps_, end_ps);
    if (now_ps_ == reset_until_ps_) top_.net_rst_i = top_.stim_rst_i = 0;
  }

  // Only rising edges keep their times. A clock falls, and its inputs change, in the evaluation
  // that makes the other clock rise, which saves a third of all evaluations.
  void run(std::uint64_t until_ps) {
    stimulus_.drive(top_);
    drive_network();
    top_.net_clk_i = top_.stim_clk_i = 0;
    top_.eval();
    while (sent_.empty() && fault_texts_.empty()) {
      const std::uint64_t edge_ps = std::min(network_edge_ps_, stimulus_edge_ps_);
      if (edge_ps > until_ps) {
        now_ps_ = std::max(now_ps_, until_ps);
        return;
      }
      now_ps_ = edge_ps;
      rise(edge_ps == network_edge_ps_, edge_ps == stimulus_edge_ps_);
    }
  }

  void rise(bool network, bool stimulus) {
    if ((network && top_.net_clk_i != 0) || (stimulus && top_.stim_clk_i != 0)) {
      top_.net_clk_i = top_.stim_clk_i = 0;
      evaluate(top_);
    }
    if (top_.net_clk_i == 0 && top_.stim_clk_i == 0) waveform_.dump_before(now_ps_);
    if (stimulus) stimulus_.sample(top_, dropped_cycles_);
    if (network) sample_network();
    top_.net_clk_i = network;
    top_.stim_clk_i = stimulus;
    context_.time(now_ps_);
    evaluate(top_);
    coverage_.sample();
    waveform_.dump(now_ps_);
    if (stimulus) {
      stimulus_edge_ps_ += config_.stimulus_period_ps;
      stimulus_.drive(top_);
    }
    if (network) {
      network_edge_ps_ += config_.network_period_ps;
      drive_network();
    }
  }

  void drive_network() {
    axil_.drive(top_);
    for (unsigned link = 0; link < kLinks; ++link) {
      sinks_[link].drive(top_, network_edge_ps_);
      sources_[link].drive(top_, network_edge_ps_);
    }
  }

  void sample_network() {
    ++network_cycles_;
    axil_.sample(top_, replies_);
    for (unsigned link = 0; link < kLinks; ++link) {
      sinks_[link].sample(top_, now_ps_, sent_);
      sources_[link].sample(top_);
    }
  }

  DaqloopBoardConfig config_;
  Context context_;
  Vboard top_;
  [[no_unique_address]] Waveform waveform_;
  [[no_unique_address]] Coverage coverage_;
  StimulusPlayer stimulus_;
  AxilMaster axil_;
  std::vector<FrameSink> sinks_;
  std::vector<FrameSource> sources_;

  std::uint64_t now_ps_ = 0;
  std::uint64_t network_edge_ps_;  ///< The next rising edges.
  std::uint64_t stimulus_edge_ps_;
  std::uint64_t network_cycles_ = 0;
  std::uint64_t reset_until_ps_ = 0;

  std::vector<DaqloopFrame> sent_;
  std::vector<DaqloopRegisterAccess> replies_;
  std::vector<std::uint64_t> dropped_cycles_;
  std::string message_;
  std::vector<std::string> fault_texts_;
  std::vector<DaqloopFault> faults_;
};

std::string located(const char* path, int line, const char* text) {
  const std::string_view file = path != nullptr ? path : "";
  if (file.empty()) return text;
  return std::string(file.substr(file.rfind('/') + 1)) + ":" + std::to_string(line) + ": " + text;
}

}  // namespace
}  // namespace daqloop::driver

using daqloop::driver::active_board;
using daqloop::driver::located;

int daqloop_board_printf(const char* format, ...) {
  char text[4096];
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (active_board != nullptr) active_board->print(text);
  return length;
}

void vl_finish(const char* file, int line, const char*) {
  if (active_board != nullptr) active_board->add_fault(located(file, line, "$finish"));
}

void vl_stop(const char* file, int line, const char*) {
  if (active_board != nullptr) active_board->add_fault(located(file, line, "$stop"));
}

// The runtime does not expect this one to return: a combinational loop would spin for ever.
void vl_fatal(const char* file, int line, const char*, const char* message) {
  throw daqloop::driver::Fault{located(file, line, message)};
}

struct DaqloopBoard : daqloop::driver::Board {
  using Board::Board;
};

#define DAQLOOP_EXPORT extern "C" __attribute__((visibility("default")))

DAQLOOP_EXPORT void daqloop_board_describe(DaqloopBoardInfo* info) {
  *info = {DAQLOOP_BOARD_ABI_VERSION, daqloop::driver::StimulusPlayer::kCycleBytes, kLinks};
}

DAQLOOP_EXPORT DaqloopBoard* daqloop_board_create(const DaqloopBoardConfig* config) {
  return new DaqloopBoard(*config);
}

DAQLOOP_EXPORT void daqloop_board_advance(DaqloopBoard* board, const DaqloopAdvance* advance,
                                          DaqloopEvents* events) {
  board->advance(*advance, *events);
}

DAQLOOP_EXPORT void daqloop_board_trace(DaqloopBoard* board, const DaqloopTrace* trace) {
  board->trace(trace);
}

DAQLOOP_EXPORT void daqloop_board_write_coverage(DaqloopBoard* board, const char* path) {
  board->write_coverage(path);
}

DAQLOOP_EXPORT void daqloop_board_destroy(DaqloopBoard* board) { delete board; }

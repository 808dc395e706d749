#include "daqloop/testbench/digitizer/player.hpp"

namespace daqloop::testbench::digitizer {
namespace {

// What a call may play, unseen by is_busy, before another trace starts in it.
constexpr std::size_t kUnseenCycles = 256;
// Enough to empty the FIFOs. Dropped records seem unsent until the next one brings their gap.
constexpr std::uint64_t kLongestVetoCycles = 250'000;

}  // namespace

Player::Player(std::unique_ptr<sim::digitizer::Signal> signal,
               const sim::digitizer::BusLayout& layout, std::uint32_t block_samples,
               std::uint64_t seed, Hooks hooks)
    : signal_(std::move(signal)),
      layout_(layout),
      bus_(layout, seed),
      gap_cycles_((16 * block_samples + 1024) / layout.clock_samples() + 64),
      hooks_(std::move(hooks)) {}

bool Player::load_stretch() {
  is_loaded_ = signal_ && signal_->next(stretch_);
  if (!is_loaded_) {
    signal_.reset();
    return false;
  }
  hooks_.before_stretch(stretch_);
  played_ = 0;
  samples_ += stretch_.samples() * stretch_.codes.size();
  return true;
}

std::size_t Player::fill(MutableBytes stimulus) {
  const bool was_busy = hooks_.is_busy();
  const std::size_t cycles = stimulus.size() / cycle_bytes();
  std::size_t sample_cycles = 0;
  for (std::size_t i = 0; i < cycles; ++i) {
    const MutableBytes cycle = stimulus.subspan(i * cycle_bytes(), cycle_bytes());
    if (idle_cycles_due_ > 0) {
      --idle_cycles_due_;
      bus_.write_idle(cycle);
      continue;
    }
    if (!is_loaded_ && !load_stretch()) return i;
    if (!in_trace_ && (was_busy || sample_cycles > kUnseenCycles) &&
        ++vetoed_cycles_ < kLongestVetoCycles) {
      bus_.write_idle(cycle);
      continue;
    }
    vetoed_cycles_ = 0;
    bus_.write(stretch_, played_, cycle);
    ++sample_cycles;
    played_ += layout_.clock_samples();
    is_loaded_ = played_ < stretch_.samples();
    in_trace_ = is_loaded_ || !stretch_.ends_trace;
    if (!in_trace_) idle_cycles_due_ = gap_cycles_;
  }
  return cycles;
}

}  // namespace daqloop::testbench::digitizer

#include "daqloop/host/jungfrau/pipeline.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>

namespace daqloop::host::jungfrau {
namespace {

using kernels::jungfrau::Processor;

constexpr std::size_t kModuleBytes = kPixels * sizeof(std::uint16_t);

// The CPU's work cannot overlap the caller's, so its batches are collected at once.
std::size_t batches_left_in_flight(kernels::Backend backend) {
  return backend == kernels::Backend::cuda ? Processor::kBatchesInFlight : 0;
}

// Whole batches, so that none straddles the ring's end.
std::size_t ring_frames(kernels::Backend backend, std::size_t batch_frames,
                        std::size_t open_frames) {
  if (batch_frames == 0 || open_frames == 0) {
    throw std::invalid_argument("a pipeline needs a frame in a batch, and an open one");
  }
  const std::size_t filling = (batch_frames - 1 + open_frames + batch_frames - 1) / batch_frames;
  return (batches_left_in_flight(backend) + filling) * batch_frames;
}

}  // namespace

struct Pipeline::State {
  enum class Use { free, lent, delivered };

  [[nodiscard]] MutableWords words_of(std::size_t slot) const {
    const std::size_t size = settings.modules * kPixels;
    return {reinterpret_cast<std::uint16_t*>(ring.bytes().data()) + slot * size, size};
  }

  [[nodiscard]] std::size_t slot_of(Words words) const {
    return static_cast<std::size_t>(words.data() - words_of(0).data()) / words_of(0).size();
  }

  void take_back(Words words, Use use) {
    const std::size_t slot = slot_of(words);
    if (slot >= uses.size() || uses[slot] != Use::lent) {
      throw std::logic_error("the pipeline was given memory that it had not lent");
    }
    uses[slot] = use;
    --lent;
  }

  void submit(bool ends_run) {
    if (in_flight.size() == Processor::kBatchesInFlight) collect();
    processor->submit(batch, ends_run);
    in_flight.push_back(std::move(batch));
    batch.clear();
    if (in_flight.size() > most_in_flight) collect();
  }

  void collect() {
    std::span<const Tile> tiles = processor->collect();
    for (const Words words : in_flight.front()) uses[slot_of(words)] = Use::free;
    in_flight.pop_front();
    for (; !tiles.empty(); tiles = tiles.subspan(settings.modules)) {
      const std::span summed =
          std::span(frames).first(std::min(settings.processing.frames_per_image, frames.size()));
      consumer({summed, tiles.first(settings.modules)});
      frames.erase(frames.begin(), frames.begin() + std::ssize(summed));
    }
  }

  kernels::jungfrau::ProcessorSettings settings;
  std::size_t open_frames;
  std::size_t most_in_flight;
  Consumer consumer;
  std::vector<Use> uses;  // Of each slot.
  kernels::HostBuffer ring;
  std::unique_ptr<Processor> processor;  // After the ring, which it may be reading to the last.
  std::size_t next = 0;
  std::size_t lent = 0;
  std::vector<Words> batch;
  std::deque<std::vector<Words>> in_flight;
  std::vector<FrameInfo> frames;  // Delivered, and not yet in an image.
};

Pipeline::Pipeline(kernels::Backend backend, const kernels::jungfrau::ProcessorSettings& settings,
                   std::span<const Calibration> calibration, std::size_t open_frames,
                   Consumer consumer) {
  const std::size_t slots = ring_frames(backend, settings.batch_frames, open_frames);
  std::unique_ptr<Processor> processor = make_processor(backend, settings, calibration);
  state_ = std::make_unique<State>(State{.settings = settings,
                                         .open_frames = open_frames,
                                         .most_in_flight = batches_left_in_flight(backend),
                                         .consumer = std::move(consumer),
                                         .uses = std::vector(slots, State::Use::free),
                                         .ring = {backend, slots * settings.modules * kModuleBytes},
                                         .processor = std::move(processor)});
}

Pipeline::~Pipeline() = default;

MutableWords Pipeline::acquire() {
  State& state = *state_;
  if (state.lent == state.open_frames) {
    throw std::logic_error("the pipeline was asked for more open frames than it was made for");
  }
  // The ring's size leaves a slot free. It is the next one, if frames come back in order.
  while (state.uses[state.next] != State::Use::free)
    state.next = (state.next + 1) % state.uses.size();
  const std::size_t slot = state.next;
  state.next = (slot + 1) % state.uses.size();
  state.uses[slot] = State::Use::lent;
  ++state.lent;
  return state.words_of(slot);
}

void Pipeline::deliver(FrameInfo frame, MutableWords words) {
  State& state = *state_;
  state.take_back(words, State::Use::delivered);
  state.frames.push_back(std::move(frame));
  state.batch.emplace_back(words);
  if (state.batch.size() == state.settings.batch_frames) state.submit(false);
}

void Pipeline::release(MutableWords words) { state_->take_back(words, State::Use::free); }

void Pipeline::finish() {
  state_->submit(true);
  while (!state_->in_flight.empty()) state_->collect();
}

std::vector<float> Pipeline::tracked_pedestals_adu(std::size_t module) {
  return state_->processor->tracked_pedestals_adu(module);
}

std::size_t usual_batch_frames(kernels::Backend backend, std::size_t modules, int threads) {
  // The CPU's threads each compress whole tiles.
  const std::size_t tiles = backend == kernels::Backend::cuda ? 64 : std::clamp(threads, 4, 64);
  return std::max<std::size_t>(1, tiles / std::max<std::size_t>(1, modules));
}

}  // namespace daqloop::host::jungfrau

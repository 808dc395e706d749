#include "daqloop/host/jungfrau/receiver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "daqloop/host/jungfrau/follower.hpp"

namespace daqloop::host::jungfrau {
namespace {

using Time = std::chrono::nanoseconds;

constexpr std::size_t kBatchDatagrams = 32;
// The odd cache line keeps the staged datagrams from sharing the same cache sets.
constexpr std::size_t kStagingBytes = kMaxDatagramBytes + 64;
constexpr std::size_t kHeader = 0;  // The parts of a Landing.
constexpr std::size_t kBody = 1;

ReceiverSettings checked(ReceiverSettings settings) {
  const Detector& detector = settings.detector;
  const std::vector<std::size_t>& taken = detector.taken;
  if (detector.links < 1 || detector.links > 2 || settings.open_frames == 0 ||
      std::max({detector.module_rows, detector.module_columns, detector.modules()}) >
          kMostModules ||
      taken.empty() || taken.back() >= detector.modules() ||
      std::ranges::adjacent_find(taken, std::greater_equal{}) != taken.end()) {
    throw std::invalid_argument(fmt::format(
        "a receiver needs an open frame, 1 or 2 links, up to {} modules, and some of them taken, "
        "in ascending order",
        kMostModules));
  }
  return settings;
}

/// Tells when a count has stood still for a time.
class Silence {
 public:
  /// If the call waited, the count may have moved at any time up to the next call.
  void watch(std::uint64_t count, Time now, bool waited) {
    const bool moved = std::exchange(count_, count) != count;
    if (moved || unsure_ || now < since_) since_ = now;
    unsure_ = moved && waited;
    moved_ = moved;
    pending_ = pending_ || moved;
  }
  /// True once for each silence.
  bool has_lasted(Time timeout, Time now) {
    return !moved_ && now - since_ >= timeout && std::exchange(pending_, false);
  }

 private:
  std::uint64_t count_ = 0;
  Time since_{0};
  bool unsure_ = false;
  bool moved_ = false;
  bool pending_ = false;
};

struct Place {
  std::uint64_t frame = 0;
  std::size_t packet = 0;
  bool operator==(const Place&) const = default;
};

/// Guesses that each packet is followed by the one that followed it last time. That learns any
/// order that repeats from frame to frame, of one port or of many.
class OrderGuess {
 public:
  explicit OrderGuess(std::size_t packets) : steps_(packets) {}

  void learn(const Place& place) {
    trust_ = after(last_) == place ? std::min(trust_ + 1, kEnough) : 0;
    steps_[last_.packet] = {place.frame - last_.frame, place.packet};
    last_ = place;
  }
  /// A wrong guess costs one more copy than none.
  [[nodiscard]] bool is_trusted() const { return trust_ == kEnough; }
  [[nodiscard]] const Place& last() const { return last_; }
  [[nodiscard]] Place after(const Place& place) const {
    return {place.frame + steps_[place.packet].frame, steps_[place.packet].packet};
  }

 private:
  static constexpr std::size_t kEnough = kBatchDatagrams;
  std::vector<Place> steps_;
  Place last_;
  std::size_t trust_ = 0;
};

}  // namespace

struct Receiver::State {
  State(ReceiverSettings given, Transport& source, FrameSink& sink)
      : settings(checked(std::move(given))),
        transport(source),
        frames(settings, sink, counters),
        follower(settings, frames, counters),
        order(settings.detector.modules() * kPackets) {}

  MutableBytes staging(std::size_t index) {
    return MutableBytes(staged).subspan(index * kStagingBytes, kMaxDatagramBytes);
  }

  // Only places that are still empty are aimed at, and each once, so a wrong guess damages nothing.
  void aim() {
    bool guessing = order.is_trusted() && !follower.holds_any();
    Place place = order.last();
    for (std::size_t index = 0; index < kBatchDatagrams; ++index) {
      MutableBytes body;
      if (guessing) {
        place = order.after(place);
        aims[index] = place;
        if (std::count(aims.data(), aims.data() + index, place) == 0) {
          body = frames.vacancy(place.frame, place.packet);
        }
        guessing = !body.empty();
      }
      landings[index].parts = {staging(index).first(kHeaderBytes), body,
                               staging(index).subspan(kHeaderBytes + body.size())};
    }
  }

  std::optional<Datagram> locate(std::size_t index) {
    const Detector& detector = settings.detector;
    std::optional<DatagramHeader> header = parse_header(staging(index), landings[index].size_bytes);
    const std::size_t port_packets = kPackets / detector.links;
    if (!header || header->packet >= port_packets) {
      ++counters.malformed;
      return std::nullopt;
    }
    const std::size_t port_rows = detector.module_rows * detector.links;
    if (header->row >= port_rows || header->column >= detector.module_columns) {
      ++counters.other_ports;
      return std::nullopt;
    }
    const std::size_t port = header->column * port_rows + header->row;
    return Datagram{.frame = std::move(header->frame),
                    .port = port,
                    .packet = port * port_packets + header->packet};
  }

  void move_to_staging(std::size_t first, std::size_t count) {
    for (std::size_t index = first; index < count; ++index) {
      MutableBytes& body = landings[index].parts[kBody];
      std::ranges::copy(std::exchange(body, {}), &staging(index)[kHeaderBytes]);
    }
  }

  void take(std::size_t count) {
    bool aimed = true;
    for (std::size_t index = 0; index < count; ++index) {
      std::optional<Datagram> datagram = locate(index);
      const MutableBytes& landed = landings[index].parts[kBody];
      // Any but an expected datagram could overwrite one that waits in a frame, or close the frame.
      if (aimed && !(datagram && is_expected(*datagram, index))) {
        move_to_staging(index, count);
        aimed = false;
      }
      if (!datagram) continue;
      const ByteView body =
          landed.empty() ? staging(index).subspan(kHeaderBytes, kBodyBytes) : landed;
      datagram->fingerprint = fingerprint_of(landings[index].parts[kHeader], body);
      if (frames.is_taken(datagram->packet / kPackets)) {
        datagram->body = body;
      } else {
        ++counters.other_modules;
      }
      order.learn({datagram->frame.number, datagram->packet});
      follower.accept(*datagram);
    }
  }

  [[nodiscard]] bool is_expected(const Datagram& datagram, std::size_t index) const {
    return !landings[index].parts[kBody].empty() && !follower.holds_any() &&
           aims[index] == Place{datagram.frame.number, datagram.packet};
  }

  ReceiverSettings settings;
  Transport& transport;
  ReceiverCounters counters;
  OpenFrames frames;
  Follower follower;
  OrderGuess order;
  Silence of_stream;
  Silence of_all;
  Bytes staged = Bytes(kBatchDatagrams * kStagingBytes);
  std::array<Landing, kBatchDatagrams> landings;
  std::array<Place, kBatchDatagrams> aims;
};

Receiver::Receiver(ReceiverSettings settings, Transport& transport, FrameSink& sink)
    : state_(std::make_unique<State>(std::move(settings), transport, sink)) {
  const Detector& detector = state_->settings.detector;
  for (const std::size_t module : detector.taken) {
    for (std::size_t link = 0; link < detector.links; ++link) {
      state_->counters.ports.push_back({.name = detector.port_name(module, link)});
    }
  }
}

Receiver::~Receiver() = default;

Transport::Batch Receiver::poll(Time now, std::chrono::milliseconds timeout) {
  State& state = *state_;
  Follower& follower = state.follower;
  state.aim();
  const Transport::Batch batch = state.transport.receive(state.landings, timeout);
  state.counters.datagrams += batch.count;
  state.take(batch.count);

  const bool waited = timeout.count() != 0;
  state.of_stream.watch(follower.progress(), now, waited);
  state.of_all.watch(follower.arrivals(), now, waited);
  const bool all_silent = state.of_all.has_lasted(state.settings.timeout, now);
  if (all_silent) follower.settle();
  if (state.of_stream.has_lasted(state.settings.timeout, now) || all_silent)
    follower.close_reached();
  state.frames.close_complete();
  return batch;
}

void Receiver::finish(std::optional<std::uint64_t> last_frame) {
  state_->follower.finish(last_frame);
}

const ReceiverCounters& Receiver::counters() const { return state_->counters; }

}  // namespace daqloop::host::jungfrau

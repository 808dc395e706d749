#include "daqloop/host/receiver.hpp"

#include <algorithm>

namespace daqloop::host {
namespace {

// The parts of a Landing: the header and any excess go to staging, the body to the frame.
constexpr std::size_t kHeader = 0;
constexpr std::size_t kBody = 1;

}  // namespace

Receiver::Receiver(ReceiverSettings settings, Transport& transport, FrameSink& sink)
    : settings_(std::move(settings)),
      transport_(transport),
      assembler_(settings_.layout, settings_.assembly, sink),
      staging_(settings_.batch_datagrams * kMaxDatagramBytes),
      landings_(settings_.batch_datagrams) {}

Transport::Batch Receiver::poll(Time now, std::chrono::milliseconds timeout) {
  aim_landings();
  const Transport::Batch batch = transport_.receive(landings_, timeout);
  counters_.datagrams += batch.count;

  std::size_t index = 0;
  while (index < batch.count && take_in_place(landings_[index], now)) ++index;
  // From the first wrong guess on, placing one datagram could overwrite another that waits.
  move_to_staging(index, batch.count);
  for (; index < batch.count; ++index) take_from_staging(index, now);
  assembler_.advance(now);
  return batch;
}

ReceiverCounters Receiver::counters() const {
  ReceiverCounters counters = counters_;
  counters.assembly = assembler_.counters();
  return counters;
}

MutableBytes Receiver::staging(std::size_t index) {
  return MutableBytes(staging_).subspan(index * kMaxDatagramBytes, kMaxDatagramBytes);
}

void Receiver::aim_landings() {
  const std::size_t header_bytes = settings_.layout.size_bytes;
  MutableBytes frontier = assembler_.frontier();
  for (std::size_t index = 0; index < landings_.size(); ++index) {
    const MutableBytes body = frontier.first(std::min(usual_body_bytes_, frontier.size()));
    frontier = frontier.subspan(body.size());
    landings_[index].parts = {staging(index).first(header_bytes), body,
                              staging(index).subspan(header_bytes + body.size())};
  }
}

void Receiver::move_to_staging(std::size_t first, std::size_t count) {
  const std::size_t header_bytes = settings_.layout.size_bytes;
  for (std::size_t index = first; index < count; ++index) {
    const Landing& landing = landings_[index];
    if (landing.size_bytes <= header_bytes) continue;
    std::copy_n(landing.parts[kBody].data(),
                std::min(landing.parts[kBody].size(), landing.size_bytes - header_bytes),
                &staging(index)[header_bytes]);
  }
}

bool Receiver::take_in_place(const Landing& landing, Time now) {
  const std::optional<Header> header =
      settings_.layout.parse(landing.parts[kHeader], landing.size_bytes);
  if (!header || header->stream != settings_.stream || !assembler_.comes_next(*header))
    return false;
  const std::size_t body_bytes = landing.size_bytes - settings_.layout.size_bytes;
  const MutableBytes guess = landing.parts[kBody];
  if (body_bytes > guess.size() || guess.data() != assembler_.frontier().data()) return false;
  assembler_.accept(*header, guess.first(body_bytes), now);
  ++counters_.received_in_place;
  return true;
}

void Receiver::take_from_staging(std::size_t index, Time now) {
  const ByteView datagram = staging(index).first(landings_[index].size_bytes);
  const std::optional<Header> header = settings_.layout.parse(datagram, datagram.size());
  if (!header) {
    ++counters_.malformed;
    return;
  }
  if (header->stream != settings_.stream) {
    ++counters_.other_stream;
    return;
  }
  const ByteView body = datagram.subspan(settings_.layout.size_bytes);
  if (header->is_end) {
    // Before the frame is processed, which may take longer than the board will wait.
    if (const Bytes answer = settings_.layout.acknowledgement(datagram); !answer.empty()) {
      transport_.reply(index, answer);
      ++counters_.acknowledgements;
    }
  } else if (header->offset_bytes == 0 || usual_body_bytes_ == 0) {
    usual_body_bytes_ = body.size();  // Only a frame's last datagram is short.
  }
  assembler_.accept(*header, body, now);
}

}  // namespace daqloop::host

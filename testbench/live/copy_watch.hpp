#pragma once
#include <string>
#include <string_view>

#include "daqloop/host/receiver.hpp"
#include "daqloop/host/sequence_tracker.hpp"

namespace daqloop::testbench {

/// Passes datagrams on, and counts those that repeat an earlier one's numbers with other bytes.
/// The receiver keeps the first of two, and reads only the edges of the second.
class CopyWatch : public host::Transport {
 public:
  /// Both must outlive it.
  CopyWatch(host::Transport& inner, const host::ReceiverSettings& settings)
      : inner_(inner), settings_(settings) {}

  Batch receive(std::span<host::Landing> landings, std::chrono::milliseconds timeout) override {
    const Batch batch = inner_.receive(landings, timeout);
    for (const host::Landing& landing : landings.first(batch.count)) see(landing);
    return batch;
  }
  void reply(std::size_t index, ByteView payload) override { inner_.reply(index, payload); }
  [[nodiscard]] std::uint64_t overflows() const override { return inner_.overflows(); }

  [[nodiscard]] std::uint64_t conflicts() const { return conflicts_; }

 private:
  struct Seen {
    std::optional<std::uint64_t> number;
    std::size_t hash = 0;
  };

  static std::string_view text_of(ByteView bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  void see(const host::Landing& landing) {
    const auto header = settings_.layout.parse(landing.parts[0], landing.size_bytes);
    if (!header || header->stream != settings_.stream) return;
    const std::uint64_t number = header->is_end ? header->frame : header->sequence;
    Seen& seen = (header->is_end ? ends_ : data_)[number % kHistory];
    const std::hash<std::string_view> hash_of;
    const std::size_t hash = hash_of(text_of(landing.parts[0])) ^ hash_of(body_of(landing));
    if (seen.number != number) {
      seen = {number, hash};
    } else if (seen.hash != hash) {
      ++conflicts_;
    }
  }

  // Two copies need not be split alike.
  std::string_view body_of(const host::Landing& landing) {
    const std::size_t size_bytes = landing.size_bytes - landing.parts[0].size();
    const std::string_view first = text_of(landing.parts[1]);
    if (size_bytes <= first.size()) return first.substr(0, size_bytes);
    return joined_.assign(first).append(text_of(landing.parts[2].first(size_bytes - first.size())));
  }

  static constexpr std::size_t kHistory = host::SequenceTracker::kHistory;

  host::Transport& inner_;
  const host::ReceiverSettings& settings_;
  std::vector<Seen> data_ = std::vector<Seen>(kHistory);
  std::vector<Seen> ends_ = std::vector<Seen>(kHistory);
  std::string joined_;
  std::uint64_t conflicts_ = 0;
};

}  // namespace daqloop::testbench

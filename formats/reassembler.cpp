#include "daqloop/formats/reassembler.hpp"

#include <algorithm>

namespace daqloop::formats {
namespace {

constexpr std::size_t kMaxPending = 64;
constexpr std::uint64_t kTimeoutNs = 30'000'000'000;
// At detector rates the 16-bit identification comes round in under a second, long before any
// timeout. So a datagram is also given up once this many fragments of others have gone by.
constexpr std::uint64_t kMaxDistance = 4096;

std::size_t units(std::size_t bytes) { return (bytes + 7) / 8; }

}  // namespace

bool Reassembler::Pending::contradicts(const Fragment& fragment) const {
  if (has_end && fragment.end() > bytes.size()) return true;
  if (!fragment.more && fragment.end() < bytes.size()) return true;
  for (std::size_t at = fragment.offset; at < std::min(fragment.end(), bytes.size()); ++at) {
    if (filled[at / 8] && bytes[at] != fragment.bytes[at - fragment.offset]) return true;
  }
  return false;
}

std::optional<ByteView> Reassembler::add(const Key& key, const Fragment& fragment,
                                         std::uint64_t time_ns) {
  ++arrivals_;
  pending_.remove_if([&](const Pending& old) {
    const bool dead = time_ns > old.first_time_ns + kTimeoutNs ||
                      arrivals_ - old.last_arrival > kMaxDistance ||
                      (old.key == key && old.contradicts(fragment));
    if (dead) abandoned_ += old.fragments;
    return dead;
  });
  auto datagram = std::find_if(pending_.begin(), pending_.end(),
                               [&](const Pending& other) { return other.key == key; });
  if (datagram == pending_.end()) {
    if (pending_.size() == kMaxPending) {
      abandoned_ += pending_.front().fragments;
      pending_.pop_front();
    }
    datagram = pending_.insert(pending_.end(), {.key = key, .first_time_ns = time_ns});
  }
  datagram->last_arrival = arrivals_;
  ++datagram->fragments;
  datagram->has_end |= !fragment.more;
  datagram->bytes.resize(std::max(datagram->bytes.size(), fragment.end()));
  std::copy(fragment.bytes.begin(), fragment.bytes.end(), &datagram->bytes[fragment.offset]);
  for (std::size_t unit = fragment.offset / 8; unit < units(fragment.end()); ++unit) {
    datagram->filled[unit] = true;
  }
  if (!datagram->has_end || datagram->filled.count() < units(datagram->bytes.size())) {
    return std::nullopt;
  }
  whole_ = std::move(datagram->bytes);
  pending_.erase(datagram);
  return whole_;
}

}  // namespace daqloop::formats

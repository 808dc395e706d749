#pragma once
#include <array>
#include <bitset>
#include <cstdint>
#include <list>
#include <optional>

#include "daqloop/core/bytes.hpp"

namespace daqloop::formats {

/// Puts IP fragments together, for at most 64 datagrams at a time (4 MiB).
class Reassembler {
 public:
  static constexpr std::size_t kMaxBytes = 65535;

  struct Key {
    std::array<std::uint8_t, 32> addresses{};
    std::uint32_t identification = 0;
    bool operator==(const Key&) const = default;
  };
  struct Fragment {
    std::size_t offset = 0;  ///< A multiple of 8.
    bool more = false;
    ByteView bytes;

    [[nodiscard]] std::size_t end() const { return offset + bytes.size(); }
    [[nodiscard]] bool valid() const {
      return !bytes.empty() && end() <= kMaxBytes && (!more || bytes.size() % 8 == 0);
    }
  };

  /// The datagram, if this valid fragment completes it; good until the next call.
  std::optional<ByteView> add(const Key& key, const Fragment& fragment, std::uint64_t time_ns);
  /// Fragments that grew too old, were pushed out, or were contradicted by a later one.
  [[nodiscard]] std::uint64_t abandoned() const { return abandoned_; }

 private:
  struct Pending {
    Key key;
    std::uint64_t first_time_ns = 0;
    std::uint64_t last_arrival = 0;
    std::uint64_t fragments = 0;
    Bytes bytes;
    std::bitset<kMaxBytes / 8 + 1> filled;  ///< In units of 8 bytes.
    bool has_end = false;

    [[nodiscard]] bool contradicts(const Fragment& fragment) const;
  };

  std::list<Pending> pending_;  ///< Oldest first.
  Bytes whole_;
  std::uint64_t arrivals_ = 0;
  std::uint64_t abandoned_ = 0;
};

}  // namespace daqloop::formats

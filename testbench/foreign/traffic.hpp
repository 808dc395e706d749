#pragma once
#include <map>
#include <optional>

#include "daqloop/testbench/foreign/loop.hpp"
#include "daqloop/testbench/loop/feed.hpp"
#include "daqloop/testbench/loop/ledger.hpp"

namespace daqloop::testbench::foreign {

/// Shows a foreign board's records to the judge, and follows its datagrams over the link and
/// through the host's transport. Each figure is counted where it happens.
class Traffic {
 public:
  struct Counters {
    std::optional<std::uint64_t> produced;
    std::optional<std::uint64_t> sent;
    std::optional<std::uint64_t> dropped;
    std::optional<std::uint64_t> datagrams;
  };

  Traffic(const Declaration& board, const Parameters& parameters, RecordJudge& judge);

  void leave(const sim::Departure& departure, std::uint64_t stimulus_cycles);
  /// Returns the host's answers to these frames.
  std::vector<Bytes> arrive(const std::vector<Bytes>& frames);

  [[nodiscard]] bool failed() const;
  [[nodiscard]] bool has_data() const { return data_.sent > 0; }
  [[nodiscard]] std::uint64_t arp_replies() const { return arp_replies_.sent; }
  /// What it sent in place of a record with the declared fields; empty if it sent one.
  [[nodiscard]] std::string nothing_to_judge() const;
  [[nodiscard]] std::vector<Check> protocol_checks() const;
  [[nodiscard]] Throughput throughput() const;
  /// Adds the accounting.
  Drops conclude(const Counters& counters, Findings& findings);

 private:
  struct Tally {
    std::uint64_t selected = 0;
    std::uint64_t others = 0;
  };

  [[nodiscard]] std::size_t records_in(ByteView payload) const;
  [[nodiscard]] ByteView record(ByteView payload, std::size_t index) const;
  void count(ByteView payload, Tally& tally) const;
  bool check_header(ByteView payload, std::uint64_t cycle);
  bool check_lengths(ByteView payload, std::uint64_t cycle);
  void check_records(ByteView payload, const Passage& passage);
  std::size_t poll(std::chrono::milliseconds wait);
  void receive(ByteView payload);

  [[nodiscard]] Check board_counters(const Counters& counters) const;
  [[nodiscard]] Check balance(const Counters& counters) const;
  [[nodiscard]] Check host_counters() const;

  const Declaration& board_;
  const Parameters& parameters_;
  RecordJudge& judge_;
  std::unique_ptr<Feed> feed_;
  Bytes buffer_ = Bytes(host::kMaxDatagramBytes);
  std::size_t answers_due_ = 0;

  Comparison rules_ = network_rules();
  Comparison order_{"datagram_order", CheckKind::protocol, "the sequence numbers run on"};
  Comparison format_{"datagram_format", CheckKind::protocol,
                     "each datagram has the declared constants and lengths, and whole records"};
  Comparison contents_{
      "record_contents", CheckKind::protocol,
      "each record has the declared constants and fields that can be, and comes once"};

  // At the pins.
  std::uint64_t first_sequence_ = 0;
  FateCounts data_, other_datagrams_, arp_replies_, records_, other_records_;
  std::uint64_t first_data_ps_ = 0;
  std::uint64_t last_data_ps_ = 0;

  // At the host. Datagrams are numbered from 0, with no wrap.
  std::map<std::uint64_t, Bytes> awaited_;
  std::uint64_t next_number_ = 0;
  std::uint64_t accepted_ = 0;
  std::uint64_t duplicates_ = 0;
  std::uint64_t others_received_ = 0;
  std::uint64_t misread_ = 0;
  Tally delivered_, dropped_by_host_;
};

}  // namespace daqloop::testbench::foreign

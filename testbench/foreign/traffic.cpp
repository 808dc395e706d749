#include "daqloop/testbench/foreign/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "daqloop/host/framed_header.hpp"

namespace daqloop::testbench::foreign {
namespace {

// Empty if all hold.
std::string broken_constant(const Layout& layout, ByteView data) {
  for (const Condition& constant : layout.constants) {
    if (!constant.holds(data))
      return fmt::format("has {:#x} for {:?}", constant.term.raw(data), constant.text);
  }
  return {};
}

// A counter in one piece may wrap.
std::uint64_t as_counted(std::uint64_t count, const std::vector<Term>& counter) {
  return counter.size() == 1 ? count & counter[0].mask() : count;
}

}  // namespace

Traffic::Traffic(const Declaration& board, const Parameters& parameters, RecordJudge& judge)
    : board_(board),
      parameters_(parameters),
      judge_(judge),
      feed_(make_feed(parameters.text("host.transport"), {board.ends.host.port})) {}

std::size_t Traffic::records_in(ByteView payload) const {
  return board_.is_padded ? static_cast<std::size_t>(board_.record_count.value(payload))
                          : (payload.size() - board_.header.bytes) / board_.record.bytes;
}

ByteView Traffic::record(ByteView payload, std::size_t index) const {
  return payload.subspan(board_.header.bytes + index * board_.record.bytes, board_.record.bytes);
}

void Traffic::count(ByteView payload, Tally& tally) const {
  for (std::size_t i = 0, records = records_in(payload); i < records; ++i)
    ++(board_.record.is_selected(record(payload, i)) ? tally.selected : tally.others);
}

bool Traffic::check_header(ByteView payload, std::uint64_t cycle) {
  if (!format_.expect(payload.size() >= board_.header.bytes,
                      "cycle {}: a datagram has {} bytes, but foreign.header.bytes is {}", cycle,
                      payload.size(), board_.header.bytes)) {
    return false;
  }
  const std::string broken = broken_constant(board_.header, payload);
  return format_.expect(broken.empty(), "cycle {}: the header {} ", cycle, broken);
}

bool Traffic::check_lengths(ByteView payload, std::uint64_t cycle) {
  const std::uint64_t sequence = board_.sequence.raw(payload);
  if (data_.sent == 0) first_sequence_ = sequence;
  const std::uint64_t due = (first_sequence_ + data_.sent) & board_.sequence.mask();
  order_.expect(sequence == due, "cycle {}: datagram {} has the sequence number {}, expected {}",
                cycle, data_.sent, sequence, due);

  const std::size_t body_bytes = payload.size() - board_.header.bytes;
  const std::size_t room = body_bytes / board_.record.bytes;
  format_.expect(board_.is_padded || body_bytes % board_.record.bytes == 0,
                 "cycle {}: the {} bytes after the header are no whole number of records of {}",
                 cycle, body_bytes, board_.record.bytes);
  if (board_.record_count.is_declared()) {
    const long double stated = board_.record_count.value(payload);
    format_.expect(stated == room || (board_.is_padded && stated >= 0 && stated < room &&
                                      stated == std::floor(stated)),
                   "cycle {}: foreign.header.records reads {}, but the datagram has room for {}",
                   cycle, stated, room);
  }
  if (board_.length.is_declared()) {
    const long double stated = board_.length.value(payload);
    format_.expect(stated == payload.size(),
                   "cycle {}: foreign.header.length reads {}, but the payload has {} bytes", cycle,
                   stated, payload.size());
  }
  return !failed();
}

void Traffic::check_records(ByteView payload, const Passage& passage) {
  for (std::size_t i = 0; !failed() && i < records_in(payload); ++i) {
    const ByteView bytes = record(payload, i);
    std::string flaw = broken_constant(board_.record, bytes);
    if (flaw.empty() && board_.record.is_selected(bytes)) flaw = judge_.take(bytes, passage);
    contents_.expect(flaw.empty(), "cycle {}: record {} of datagram {} {}", passage.cycle, i,
                     data_.sent, flaw);
  }
}

void Traffic::leave(const sim::Departure& departure, std::uint64_t stimulus_cycles) {
  if (failed()) return;
  const std::uint64_t cycle = departure.start_ps / sim::kNetworkPeriodPs;
  const sim::Fate& fate = departure.fate;
  const reference::Inspection frame = reference::inspect(departure.frame, board_.ends.board,
                                                         board_.ends.host, board_.has_udp_checksum);
  if (!rules_.expect(frame.violation.empty(), "cycle {}: {}", cycle, frame.violation)) return;
  if (frame.kind == reference::Inspection::Kind::arp_reply) return arp_replies_.add(fate);
  const ByteView payload = frame.payload;
  if (!check_header(payload, cycle)) return;
  if (!board_.header.is_selected(payload)) return other_datagrams_.add(fate);
  if (!check_lengths(payload, cycle)) return;
  check_records(payload, {cycle, stimulus_cycles, fate.intact()});

  if (data_.sent == 0) first_data_ps_ = departure.start_ps;
  last_data_ps_ = departure.end_ps;
  Tally tally;
  count(payload, tally);
  if (fate.intact()) awaited_[data_.sent].assign(payload.begin(), payload.end());
  data_.add(fate);
  records_.add(fate, tally.selected);
  other_records_.add(fate, tally.others);
}

std::size_t Traffic::poll(std::chrono::milliseconds wait) {
  host::Landing landing{.parts = {MutableBytes(buffer_)}};
  if (feed_->transport().receive({&landing, 1}, wait).count == 0) return 0;
  const ByteView payload = ByteView(buffer_).first(landing.size_bytes);
  if (payload.size() < board_.header.bytes) {
    ++misread_;
  } else if (board_.header.is_selected(payload)) {
    receive(payload);
  } else {
    ++others_received_;
    if (board_.borrows_packetizer) {
      feed_->transport().reply(
          0, host::framed_header(kShellMagic, board_.record.bytes).acknowledgement(payload));
      ++answers_due_;
    }
  }
  return 1;
}

// As any host must: by the shortest way from the number that is due.
void Traffic::receive(ByteView payload) {
  const std::uint64_t mask = board_.sequence.mask();
  const std::uint64_t ahead =
      (board_.sequence.raw(payload) - first_sequence_ - next_number_) & mask;
  const std::uint64_t number = next_number_ + (ahead > mask / 2 ? ahead | ~mask : ahead);
  const auto awaited = awaited_.find(number);
  if (awaited == awaited_.end()) {
    ++(number < next_number_ ? duplicates_ : misread_);
  } else if (!std::ranges::equal(payload, awaited->second)) {
    ++misread_;
  } else {
    ++accepted_;
    count(payload, delivered_);
    awaited_.erase(awaited);
    next_number_ = std::max(next_number_, number + 1);
  }
}

std::vector<Bytes> Traffic::arrive(const std::vector<Bytes>& frames) {
  if (failed() || frames.empty()) return {};
  const Feed::Poll take = [this](std::chrono::milliseconds wait) { return poll(wait); };
  for (const Bytes& frame : frames) {
    feed_->put_frame(frame);
    feed_->settle(take);  // One at a time: a socket's buffer may hold few of this size.
  }
  return feed_->take_replies(std::exchange(answers_due_, 0));
}

bool Traffic::failed() const {
  return rules_.failed() || order_.failed() || format_.failed() || contents_.failed();
}

std::string Traffic::nothing_to_judge() const {
  if (records_.sent > 0) return {};
  if (other_records_.sent > 0)
    return fmt::format("foreign.record.select holds for none of {} records", other_records_.sent);
  if (data_.sent > 0) return fmt::format("none of the {} datagrams has a record", data_.sent);
  if (other_datagrams_.sent > 0) {
    return fmt::format("foreign.header.select holds for none of {} datagrams",
                       other_datagrams_.sent);
  }
  return "the board sent no datagram: does foreign.start start it, and foreign.stop flush it?";
}

std::vector<Check> Traffic::protocol_checks() const {
  return {rules_.check(), order_.check(), format_.check(), contents_.check()};
}

Throughput Traffic::throughput() const {
  const std::uint64_t bytes = (records_.sent + other_records_.sent) * board_.record.bytes;
  return {data_.sent,
          static_cast<double>(bytes) * 8000 / static_cast<double>(last_data_ps_ - first_data_ps_)};
}

Check Traffic::board_counters(const Counters& counters) const {
  const std::uint64_t records = records_.sent + (board_.counts_all_types ? other_records_.sent : 0);
  Comparison counts = board_counter_comparison();
  if (counters.sent) {
    counts.expect_equal("the counter of sent records", *counters.sent,
                        as_counted(records, board_.sent));
  }
  if (counters.datagrams) {
    counts.expect_equal("the counter of datagrams", *counters.datagrams,
                        as_counted(data_.sent, board_.datagrams));
  }
  return counts.check();
}

Check Traffic::balance(const Counters& counters) const {
  const std::uint64_t others = board_.counts_all_types ? 1 : 0;
  const std::uint64_t delivered = delivered_.selected + others * delivered_.others;
  const std::uint64_t lost = records_.lost + others * other_records_.lost;
  const std::uint64_t corrupted = records_.corrupted + others * other_records_.corrupted;
  const std::uint64_t by_host = dropped_by_host_.selected + others * dropped_by_host_.others;
  const std::uint64_t dropped = counters.dropped.value_or(0);
  const std::uint64_t sum = delivered + dropped + lost + corrupted + by_host;

  std::uint64_t produced = records_.sent + others * other_records_.sent + dropped;
  std::string_view witness = "left the pins or were dropped";
  if (counters.produced) {
    produced = *counters.produced == as_counted(sum, board_.produced) ? sum : *counters.produced;
    witness = "were produced, by the board's counter";
  }
  return {"balance",
          CheckKind::accounting,
          sum,
          static_cast<double>(std::max(sum, produced) - std::min(sum, produced)),
          0,
          fmt::format("{} records {}; {} delivered + {} dropped in the FPGA + {} lost + {} "
                      "corrupted + {} dropped by the host = {}",
                      produced, witness, delivered, dropped, lost, corrupted, by_host, sum)};
}

Check Traffic::host_counters() const {
  Comparison counts("host_counters", CheckKind::accounting,
                    "the host's own counts equal the faults that were injected");
  compare_network_card(feed_->network_card(),
                       data_.corrupted + other_datagrams_.corrupted + arp_replies_.corrupted,
                       feed_->transport().overflows(), counts);
  const std::string doubt =
      fmt::format(" (are the {} bits of the sequence number too few?)", board_.sequence.bits);
  counts.expect_equal("datagrams that are not what their number stood for" + doubt, misread_, 0);
  counts.expect_equal("new datagrams" + doubt, accepted_,
                      data_.sent - data_.lost - data_.corrupted);
  counts.expect_equal("duplicate datagrams", duplicates_, data_.duplicated);
  counts.expect_equal("datagrams of other types", others_received_,
                      other_datagrams_.intact_copies());
  return counts.check();
}

Drops Traffic::conclude(const Counters& counters, Findings& findings) {
  for (const auto& [number, payload] : awaited_) count(payload, dropped_by_host_);
  const std::uint64_t dropped = counters.dropped.value_or(0);
  if (Check check = board_counters(counters); check.compared > 0)
    findings.checks.push_back(std::move(check));
  findings.checks.push_back(balance(counters));
  findings.checks.push_back(host_counters());
  findings.checks.push_back(
      share_check("loss", CheckKind::accounting,
                  dropped + records_.lost + records_.corrupted + dropped_by_host_.selected,
                  records_.sent + dropped, parameters_.number("check.allowed_loss_percent"),
                  "records did not arrive"));
  if (FaultList::is_asked_for(parameters_)) {
    FaultList faults(parameters_);
    faults.require_link_faults("data datagram", data_);
    findings.checks.push_back(faults.conclude(dropped > 0));
  }
  for (const auto& [name, value] : {std::pair{"records_sent", records_.sent},
                                    {"records_delivered", delivered_.selected},
                                    {"records_dropped_in_fpga", dropped},
                                    {"records_lost", records_.lost},
                                    {"records_corrupted", records_.corrupted},
                                    {"records_dropped_by_host", dropped_by_host_.selected},
                                    {"records_of_other_types", other_records_.sent},
                                    {"datagrams_sent", data_.sent},
                                    {"datagrams_lost", data_.lost},
                                    {"datagrams_corrupted", data_.corrupted},
                                    {"datagrams_duplicated", duplicates_},
                                    {"datagrams_reordered", data_.reordered},
                                    {"datagrams_of_other_types", other_datagrams_.sent}}) {
    findings.metrics[name] = static_cast<double>(value);
  }
  return {dropped, parameters_.integer_as<std::uint64_t>("foreign.allowed_other_drops")};
}

}  // namespace daqloop::testbench::foreign

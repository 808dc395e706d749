#include <algorithm>
#include <map>

#include "daqloop/formats/datagram_file.hpp"
#include "daqloop/host/memory_transport.hpp"
#include "daqloop/reference/following.hpp"
#include "daqloop/testbench/interruptions.hpp"
#include "daqloop/testbench/live/framed.hpp"
#include "daqloop/testbench/loop/expectation.hpp"
#include "daqloop/testbench/loop/wire_monitor.hpp"

namespace daqloop::testbench {
namespace {

using reference::Payload;

/// A datagram's place in the stream: frame, sequence and whether it is an end, without wraps.
using Place = std::tuple<std::int64_t, std::int64_t, bool>;

/// Takes a board's datagrams in the order of sending, runs the model just far enough ahead of them,
/// and passes those that equal the model's on to the judge. It stops at the first that does not.
class Verifier {
 public:
  Verifier(const Prepare& prepare, Parameters& parameters, kernels::Backend backend)
      : parameters_(parameters),
        bench_(prepare(parameters, backend, frames_)),
        model_(*bench_.model),
        expectation_(model_, bench_.source->cycle_bytes(), frames_),
        receiver_(bench_.receiver, transport_, bench_.judge->sink()),
        stimulus_(kQuantumCycles * bench_.source->cycle_bytes()) {}

  void read(const Recorded& recorded) {
    formats::DatagramReader reader(recorded.file, recorded.ports);
    while (const std::optional<formats::UdpDatagram> datagram = reader.next()) {
      stop_if_interrupted();
      hold(datagram->payload);
      if (held_.size() > host::SequenceTracker::kHistory) take_oldest();
      if (bytes_.failed()) return;
    }
    while (!held_.empty() && !bytes_.failed()) take_oldest();
  }

  [[nodiscard]] const Check& bytes() const { return bytes_.check(); }
  /// Those that were found right.
  [[nodiscard]] std::uint64_t datagrams() const { return receiver_.counters().datagrams; }

  void conclude(Findings& findings) {
    findings.checks.push_back(bytes_.check());
    if (!last_) return;
    const bool is_whole = !bytes_.failed() && reach_end(findings);
    receiver_.finish();
    if (!is_whole) return keep_results(findings);

    const std::uint64_t processed = bench_.judge->conclude(findings);
    findings.checks.push_back(frames_.conclude());
    const std::uint64_t produced = model_.made_items(bench_.source->items_produced());
    const std::uint64_t missing = model_.dropped_items() + lost_items_;
    Comparison balance("balance", CheckKind::accounting,
                       "each item of the scenario was delivered, dropped in the FPGA or lost");
    balance.expect_equal(bench_.items + " delivered, dropped or lost", processed + missing,
                         produced);
    findings.checks.push_back(balance.check());
    findings.checks.push_back(share_check("scenario_loss", CheckKind::accounting, missing, produced,
                                          parameters_.number("check.allowed_loss_percent"),
                                          bench_.items + " of the scenario did not arrive"));
    findings.metrics[bench_.items + "_produced"] = static_cast<double>(produced);
    findings.metrics[bench_.items + "_delivered"] = static_cast<double>(processed);
  }

 private:
  static constexpr std::size_t kQuantumCycles = 4096;
  // What the model makes is kept until the board's data come, so a stray number must not drive it.
  static constexpr std::uint64_t kLongestGapBytes = 256 << 20;

  [[nodiscard]] Payload fields_of(ByteView payload) const { return model_.read(payload).value(); }

  [[nodiscard]] Place place_of(const Payload& payload) const {
    const host::HeaderLayout& layout = bench_.receiver.layout;
    const auto start = bench_.receiver.assembly.start.value_or(host::AssemblySettings::Start{});
    const auto [frames, datagrams, is_end] = last_.value_or(Place{});
    return {frames + layout.frame.distance(start.frame + frames, payload.frame),
            datagrams + layout.sequence.distance(start.sequence + datagrams, payload.sequence),
            payload.is_end};
  }

  // Undoes the link's reordering and duplication, as far back as the receiver does.
  void hold(ByteView bytes) {
    const std::optional<Payload> payload = model_.read(bytes);
    if (!payload || (last_ && place_of(*payload) <= *last_)) return;
    const auto [held, is_new] = held_.try_emplace(place_of(*payload), bytes.begin(), bytes.end());
    if (!is_new && !std::ranges::equal(held->second, bytes))
      bytes_.differ("{}: came twice, with different bytes", name_of(*payload));
  }

  void take_oldest() {
    stop_if_interrupted();
    const auto node = held_.extract(held_.begin());
    const Payload sent = fields_of(node.mapped());
    if (const std::string fault = reach(sent, node.key()); !fault.empty())
      return bytes_.differ("{}: {}", name_of(sent), fault);
    compare(node.mapped(), expected_.front());
    if (bytes_.failed()) return;
    expected_.pop_front();
    last_ = node.key();
    made_at_last_ = expectation_.made_items();
    transport_.push(node.mapped());
    receiver_.poll({}, {});
    transport_.take_replies();
  }

  // Brings the model's datagram for that place to the front, or says why there is none.
  std::string reach(const Payload& sent, const Place& place) {
    while (true) {
      while (!expected_.empty() && place_of(fields_of(expected_.front())) < place) lose_front();
      if (!expected_.empty()) return {};
      if (model_.owes_data()) {
        if (std::get<1>(place) != followed_) {
          return "a datagram before it is missing. The order of this board's data depends on "
                 "timing, so nothing after a loss can be compared";
        }
        std::string fault = follow(sent);
        if (fault.empty()) continue;
        if (has_stopped_ || !reference::is_not_yet_made(fault)) return fault;
      }
      if (has_stopped_) return "it is not in the scenario, which ends before";
      if (is_too_far()) return "it is far beyond the last one that came, or not in the scenario";
      play();
    }
  }

  std::string follow(const Payload& sent) {
    std::vector<Bytes> payloads;
    std::string fault = model_.follow(sent, payloads);
    if (!fault.empty()) return fault;
    if (!sent.is_end) ++followed_;
    for (const Bytes& payload : payloads) frames_.add(fields_of(payload));
    expect(std::move(payloads));
    return {};
  }

  [[nodiscard]] bool is_too_far() const {
    return (expectation_.made_items() - made_at_last_) * bench_.receiver.layout.item_bytes >
           kLongestGapBytes;
  }

  void play() {
    stop_if_interrupted();
    const std::size_t size_bytes = bench_.source->fill(stimulus_) * bench_.source->cycle_bytes();
    has_stopped_ = size_bytes == 0;
    expect(has_stopped_ ? expectation_.stop()
                        : expectation_.play(ByteView(stimulus_).first(size_bytes)));
  }

  void expect(std::vector<Bytes> payloads) {
    std::ranges::move(payloads, std::back_inserter(expected_));
  }

  void lose_front() {
    const Payload lost = fields_of(expected_.front());
    if (!lost.is_end) frames_.lose(lost);
    lost_items_ += lost.items;
    expected_.pop_front();
  }

  void compare(ByteView sent, ByteView expected) {
    const auto [found, wanted] = std::ranges::mismatch(sent, expected);
    const auto offset = static_cast<std::size_t>(found - sent.begin());
    bytes_.agree(offset);
    if (found == sent.end() && wanted == expected.end()) return;
    const std::string what =
        found == sent.end() || wanted == expected.end()
            ? fmt::format("{} bytes, expected {}", sent.size(), expected.size())
            : fmt::format("byte {} ({}) is {:#04x}, expected {:#04x}", offset,
                          model_.name_of_byte(offset), *found, *wanted);
    bytes_.differ("{}: {}{}", name_of(fields_of(sent)), what,
                  last_ ? "" : "; it is the first: are the scenario and the seed the board's?");
  }

  // The rest of the last frame that was seen counts as lost. Any more is no loss, but another run.
  bool reach_end(Findings& findings) {
    const std::int64_t last_frame = std::get<0>(last_.value());
    while (true) {
      while (!expected_.empty() &&
             std::get<0>(place_of(fields_of(expected_.front()))) == last_frame) {
        lose_front();
      }
      if (!expected_.empty() || model_.owes_data() || has_stopped_) break;
      play();
    }
    Comparison whole("whole_scenario", CheckKind::accounting, "the stream reached its end");
    whole.expect(
        expected_.empty() && !model_.owes_data(),
        "the stream ends in the scenario's frame {}, counted from 0, and the scenario goes "
        "on",
        last_frame);
    findings.checks.push_back(whole.check());
    return !whole.failed();
  }

  // The run has failed, and checks on a part of it would only hide the cause.
  void keep_results(Findings& findings) const {
    Findings part;
    try {
      bench_.judge->conclude(part);
    } catch (const std::logic_error&) {  // An examiner may reach for what never came.
    }
    findings.arrays = std::move(part.arrays);
    findings.svg_figures = std::move(part.svg_figures);
    findings.tables.merge(part.tables);
  }

  const Parameters& parameters_;
  FrameBook frames_;
  Bench bench_;
  reference::BoardModel& model_;
  Expectation expectation_;
  host::MemoryTransport transport_;
  host::Receiver receiver_;
  Bytes stimulus_;
  bool has_stopped_ = false;
  std::map<Place, Bytes> held_;
  std::deque<Bytes> expected_;
  std::optional<Place> last_;  // The last that was found right.
  std::uint64_t made_at_last_ = 0;
  std::int64_t followed_ = 0;
  std::uint64_t lost_items_ = 0;
  Comparison bytes_{"board_bytes", CheckKind::exact, "each payload byte equals the model's"};
};

}  // namespace

void verify_framed(const Prepare& prepare, Parameters& parameters, kernels::Backend backend,
                   const Recorded& recorded, Findings& findings) {
  Parameters of_board = parameters;
  Verifier predicting(prepare, parameters, backend);
  predicting.read(recorded);
  if (predicting.bytes().passed()) return predicting.conclude(findings);

  // Timing may decide a board's order, and what it drops. A model can learn both from the
  // datagrams, but only while none is lost, so that is the second way to try.
  of_board.set("board.kind", std::string("rtl"), "the board's order");
  Verifier following(prepare, of_board, backend);
  following.read(recorded);
  const bool fits_better =
      following.bytes().passed() || following.datagrams() >= predicting.datagrams();
  (fits_better ? following : predicting).conclude(findings);
}

}  // namespace daqloop::testbench

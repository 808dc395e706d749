// Each check of the loop is shown a sound run, and then faults.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "daqloop/testbench/loop/board_counters.hpp"
#include "daqloop/testbench/loop/board_plan.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/stations.hpp"
#include "daqloop/testbench/loop/wire_monitor.hpp"
#include "daqloop/testbench/output/outcome.hpp"
#include "host/stream_fixture.hpp"
#include "support/checks.hpp"

namespace daqloop::testbench {
namespace {

using test::failures;
using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Verdict, NeedsSomethingComparedANumberAndACaseThatRan) {
  const Check sound{"a", CheckKind::exact, 1, 0, 0};
  EXPECT_TRUE(sound.passed());
  EXPECT_FALSE((Check{"a", CheckKind::exact, 0, 0, 0}).passed());
  EXPECT_FALSE((Check{"a", CheckKind::exact, 1, NAN, 0}).passed());
  EXPECT_FALSE((Check{"a", CheckKind::exact, 1, 0, NAN}).passed());
  EXPECT_FALSE((Check{"a", CheckKind::exact, 1, NAN, 0, "", Check::Bound::at_least}).passed());
  EXPECT_FALSE((Check{"a", CheckKind::exact, 1, 1, 2, "", Check::Bound::at_least}).passed());

  const Result passed{.findings = {.checks = {sound}}};
  const Result skipped{.skip_reason = "no recording"};
  EXPECT_TRUE((Outcome{.results = {passed, skipped}}).passed());
  EXPECT_FALSE((Outcome{.results = {skipped}}).passed());
  EXPECT_FALSE((Outcome{.results = {passed, Result{}}}).passed());
  EXPECT_FALSE(Outcome{}.passed());
}

constexpr reference::tcspc::BoardSettings kBoard{.readings_per_datagram = 20,
                                                 .readings_per_frame = 50};

std::vector<Bytes> framed(const std::vector<Bytes>& payloads) {
  std::vector<Bytes> frames;
  frames.reserve(payloads.size());
  for (const Bytes& payload : payloads)
    frames.push_back(reference::udp_frame(kBoardStation, kHostStation, payload));
  return frames;
}

std::vector<std::string> watch(const std::vector<Bytes>& frames) {
  reference::tcspc::CameraBoardModel model(kBoard);
  FrameBook book;
  WireMonitor monitor(model, book, kBoardStation, 0);
  monitor.expect(test::Stream(kBoard, 2).datagrams);
  for (const Bytes& frame : frames) monitor.observe(sim::Departure{.frame = frame});
  return failures(monitor.checks());
}

TEST(WireMonitor, PassesASoundStreamWithResendsAndArp) {
  std::vector<Bytes> frames = framed(test::Stream(kBoard, 2).datagrams);
  frames.insert(frames.begin() + 5, {frames[3], reference::arp_reply(kBoardStation, kHostStation)});
  EXPECT_THAT(watch(frames), IsEmpty());
  EXPECT_THAT(watch({}), Contains(ContainsRegex("rtl_bytes: nothing was compared")));
}

TEST(WireMonitor, SeesAnyOneBitOfAFrame) {
  const std::vector<Bytes> sound = framed(test::Stream(kBoard, 2).datagrams);
  for (std::size_t bit = 0; bit < 8 * sound[1].size(); ++bit) {
    std::vector<Bytes> frames = sound;
    frames[1][bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
    ASSERT_THAT(watch(frames), Contains(ContainsRegex("^ethernet_ip_udp"))) << "bit " << bit;
  }
}

TEST(WireMonitor, NamesTheWrongField) {
  for (const auto& [offset, field] : std::map<int, std::string>{{0, "destination MAC"},
                                                                {17, "IP total length"},
                                                                {20, "IP fragment"},
                                                                {24, "IP checksum"},
                                                                {33, "IP destination"},
                                                                {37, "UDP destination port"},
                                                                {40, "UDP checksum"},
                                                                {126, "FCS"}}) {
    std::vector<Bytes> frames = framed(test::Stream(kBoard, 2).datagrams);
    frames[0][offset] ^= 1;
    EXPECT_THAT(watch(frames), Contains(HasSubstr(field)));
  }
}

TEST(WireMonitor, SeesAnyOneBitOfAPayloadUnderRightChecksums) {
  const std::vector<Bytes> sound = test::Stream(kBoard, 2).datagrams;
  for (const std::size_t datagram : {2, 3}) {
    for (std::size_t bit = 0; bit < 8 * sound[datagram].size(); ++bit) {
      std::vector<Bytes> payloads = sound;
      payloads[datagram][bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
      ASSERT_THAT(watch(framed(payloads)), Contains(ContainsRegex("^rtl_bytes"))) << "bit " << bit;
    }
  }
  std::vector<Bytes> payloads = sound;
  payloads[5][24 + 3 * 7 + 1] ^= 1;
  EXPECT_THAT(watch(framed(payloads)),
              Contains(HasSubstr("frame 1, sequence 4: byte 46 (reading 7)")));
}

TEST(WireMonitor, SeesADatagramMissingRepeatedOrResentWithOtherBytes) {
  const std::vector<Bytes> sound = test::Stream(kBoard, 2).datagrams;
  Bytes altered_end = sound[3];
  altered_end[23] = 1;
  for (const std::vector<Bytes>& payloads :
       std::vector<std::vector<Bytes>>{{sound[0], sound[2]},
                                       {sound[0], sound[0]},
                                       {sound[0], sound[1], sound[2], sound[4]},
                                       {sound[0], sound[1], sound[2], sound[3], altered_end}}) {
    EXPECT_THAT(watch(framed(payloads)), Contains(ContainsRegex("^datagram_order")));
  }
}

TEST(Handshakes, TimeResendsOnlyWhereTheLinkWasFree) {
  // Each time is in microseconds. A jumbo frame holds the link until `busy_until`.
  const auto passes = [](std::uint64_t resent_at, std::uint64_t busy_until) {
    constexpr std::uint64_t kUs = 1'000'000;
    const Bytes end{1, 2, 3};
    Handshakes handshakes(100 * kUs);
    handshakes.observe_departure({.start_ps = 50 * kUs, .free_ps = 50 * kUs});
    handshakes.observe_first_end(0, end);
    handshakes.observe_departure({.start_ps = 51 * kUs, .free_ps = busy_until * kUs});
    handshakes.observe_departure({.start_ps = resent_at * kUs});
    EXPECT_TRUE(handshakes.observe_resend(end));
    return handshakes.intervals().check().passed();
  };
  EXPECT_TRUE(passes(150, 60));
  EXPECT_FALSE(passes(140, 60));
  EXPECT_FALSE(passes(160, 60));
  EXPECT_TRUE(passes(160, 160));
  EXPECT_FALSE(passes(140, 140));
}

std::vector<std::string> book_verdict(const std::vector<host::Frame>& shown) {
  const reference::tcspc::CameraBoardModel model(kBoard);
  const test::Stream stream(kBoard, 2);
  FrameBook book;
  for (const Bytes& datagram : stream.datagrams) book.add(model.read(datagram).value());
  book.lose(model.read(stream.datagrams[5]).value());
  for (const host::Frame& frame : shown) book.take(frame);
  return failures({book.conclude()});
}

TEST(FrameBook, HoldsTheHostToWhatWasSentAndLost) {
  const host::Frame whole{0, {{0, 150}}, 150};
  const host::Frame holed{1, {{0, 60}, {120, 150}}, 150};
  EXPECT_THAT(book_verdict({whole, holed}), IsEmpty());
  EXPECT_THAT(book_verdict({whole}), Contains(HasSubstr("frame 1: sent, but")));
  EXPECT_THAT(book_verdict({holed}), Contains(HasSubstr("frame 0: sent, but")));
  EXPECT_THAT(book_verdict({whole, whole, holed}), Contains(HasSubstr("shown before")));
  EXPECT_THAT(book_verdict({whole, {1, {{0, 150}}, 150}}),
              Contains(HasSubstr("which the link lost")));
  EXPECT_THAT(book_verdict({{0, {{0, 120}}, 120}, holed}), Contains(HasSubstr("called complete")));
  EXPECT_THAT(book_verdict({{0, {{0, 150}}, 150, 4}, holed}), Contains(HasSubstr("4 dropped")));
}

// Two frames of five datagrams of ten readings: one datagram lost, one corrupted, one duplicated
// and one late; seven readings dropped in the FPGA; one end lost and resent.
Ledger sound_ledger() {
  return {.items = "readings",
          .item_bytes = 3,
          .produced = 107,
          .dropped_in_fpga = 7,
          .overflowed = true,
          .processed = 70,
          .link = {.items = {100, 10, 10, 10, 10},
                   .data = {10, 1, 1, 1, 1},
                   .ends = {3, 1},
                   .arp_replies = {1},
                   .acknowledgements = {2},
                   .arp_requests = {2, 0, 1},
                   .frames = 2},
          .host = {.receiver = {.datagrams = 12,
                                .malformed = 1,
                                .acknowledgements = 2,
                                .assembly = {.delivered = {7, 210},
                                             .ends = {2},
                                             .duplicates = {1, 30},
                                             .late = {1, 30},
                                             .lost_datagrams = 2,
                                             .frames = 2,
                                             .incomplete_frames = 1}},
                   .network_card = {.bad_fcs = 1},
                   .malformed_injected = 1}};
}

std::vector<std::string> audited(const Ledger& ledger,
                                 const std::map<std::string, Value>& settings = {}) {
  ParameterTable table = loop_parameters();
  for (const Parameter& row : framing_parameters()) table.push_back(row);
  Parameters parameters(table);
  parameters.set("check.allowed_loss_percent", 35.0, "test");
  parameters.set("check.allowed_incomplete_frames_percent", 50.0, "test");
  for (const auto& [name, value] : settings) parameters.set(name, value, "test");
  Findings findings;
  audit(ledger, parameters, findings);
  return failures(findings.checks);
}

TEST(Audit, FailsIfAnyTermIsOffByOne) {
  EXPECT_THAT(audited(sound_ledger()), IsEmpty());
  Ledger ledger = sound_ledger();
  host::ReceiverCounters& receiver = ledger.host.receiver;
  const auto expect_each_to_fail = [&](const std::string& check,
                                       const std::vector<std::uint64_t*>& terms) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      ++*terms[i];
      EXPECT_THAT(audited(ledger), Contains(testing::StartsWith(check))) << "term " << i;
      --*terms[i];
    }
  };
  expect_each_to_fail("balance", {&ledger.produced, &ledger.processed, &ledger.dropped_in_fpga,
                                  &ledger.link.items.lost, &ledger.link.items.corrupted});
  expect_each_to_fail("host_counters",
                      {&receiver.datagrams, &receiver.malformed, &receiver.acknowledgements,
                       &receiver.assembly.lost_datagrams, &receiver.assembly.duplicates.datagrams,
                       &receiver.assembly.late.datagrams, &receiver.assembly.restarts,
                       &receiver.assembly.frames, &ledger.host.network_card.bad_fcs,
                       &ledger.host.network_card.bad_udp_checksum, &ledger.host.overflows});
}

TEST(Audit, HoldsLossToItsAllowanceAndFaultsToTheirPromise) {
  EXPECT_THAT(audited(sound_ledger(), {{"check.allowed_loss_percent", 34.5}}),
              Contains(ContainsRegex("^loss")));
  EXPECT_THAT(audited(sound_ledger(), {{"check.allowed_incomplete_frames_percent", 49.0}}),
              Contains(ContainsRegex("^incomplete_frames")));
  EXPECT_THAT(audited(sound_ledger(), {{"check.require_faults", true}, {"link.loss_percent", 1.0}}),
              Contains(HasSubstr("link.loss_percent hit no acknowledgement")));
  EXPECT_THAT(audited(sound_ledger(), {{"check.require_faults", true}}),
              Contains(HasSubstr("faults_happened: nothing was compared")));
  Ledger calm = sound_ledger();
  calm.overflowed = false;  // What it dropped was a camera's broken frames.
  EXPECT_THAT(audited(calm, {{"check.require_overflow", true}}),
              Contains(HasSubstr("never overflowed")));
}

TEST(BoardCounters, FailIfAnyRegisterIsOffByOne) {
  const std::map<std::uint32_t, std::uint32_t> sound{
      {0x040, 13}, {0x044, 0}, {0x048, 2}, {0x04c, 1}, {0x050, 1}, {0x140, 100}, {0x144, 0},
      {0x148, 7},  {0x14c, 0}, {0x150, 2}, {0x154, 1}, {0x158, 2}, {0x15c, 0},   {0x160, 0}};
  const auto passes = [&](std::uint32_t raised, std::uint64_t unacknowledged) {
    const BoardCounters counters = read_board_counters(
        [&](std::uint32_t address) { return sound.at(address) + (address == raised ? 1 : 0); });
    return check_board_counters(counters, sound_ledger().link, 7, unacknowledged).passed();
  };
  EXPECT_TRUE(passes(0, 0));
  EXPECT_FALSE(passes(0, 1));
  for (const auto& [address, value] : sound) EXPECT_FALSE(passes(address, 0)) << address;
}

}  // namespace
}  // namespace daqloop::testbench

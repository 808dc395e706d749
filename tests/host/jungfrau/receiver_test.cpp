#include "daqloop/host/jungfrau/receiver.hpp"

#include "daqloop/core/random.hpp"
#include "daqloop/host/memory_transport.hpp"
#include "daqloop/host/socket_transport.hpp"
#include "host/jungfrau/detector_fixture.hpp"

namespace daqloop::test {
namespace {

using namespace std::chrono_literals;
using host::jungfrau::ReceiverCounters;
using host::jungfrau::ReceiverSettings;
using jungfrau::Detector;

const Detector kModule = grid(1, 1, 2);

struct Bench {
  explicit Bench(const ReceiverSettings& settings)
      : sink(settings.detector), receiver(settings, transport, sink) {}

  void send(const Traffic& traffic, std::size_t batch = 32) {
    for (std::size_t i = 0; i < traffic.size(); ++i) {
      transport.push(traffic[i].bytes());
      if (i % batch == batch - 1 || i + 1 == traffic.size()) receiver.poll(now, 0ms);
    }
  }
  void wait(std::chrono::nanoseconds time) { receiver.poll(now += time, 0ms); }
  const ReceiverCounters& finish(std::optional<std::uint64_t> last_frame = {}) {
    receiver.finish(last_frame);
    const ReceiverCounters& c = receiver.counters();
    EXPECT_EQ(c.datagrams, c.delivered + c.duplicates + c.malformed + c.other_modules +
                               c.other_ports + c.late + c.out_of_step);
    EXPECT_EQ(sink.lent, 0U);
    EXPECT_LE(sink.most_lent, 4U);
    return c;
  }

  host::MemoryTransport transport;
  CheckingSink sink;
  host::jungfrau::Receiver receiver;
  std::chrono::nanoseconds now{0};
};

template <class Rule>
Traffic without(Traffic traffic, Rule rule) {
  std::erase_if(traffic, rule);
  return traffic;
}

TEST(JungfrauReceiver, EachPortsConstantLandsAtItsRowAndColumn) {
  for (const Detector& detector : {grid(2, 3, 1), grid(2, 3, 2), grid(3, 2, 2)}) {
    Bench bench({detector});
    const Traffic traffic = frames_of(detector, 0xFFFF'FFFF, 2);
    bench.send(traffic);
    ASSERT_EQ(bench.sink.numbers, counting(0xFFFF'FFFF, 2));  // Complete frames do not wait.
    EXPECT_TRUE(bench.sink.holds(traffic));
    const jungfrau::FrameInfo& frame = bench.sink.frames[1];
    EXPECT_EQ(std::tuple(frame.bunch_id, frame.time_100ns, frame.exposure_100ns, frame.daq_info),
              std::tuple(frame.number + 77, frame.number * 5000, 100U, 0x0F00U));
    EXPECT_EQ(bench.finish().incomplete_frames, 0U);
  }
}

TEST(JungfrauReceiver, TakesTheLargestDetectorAndRefusesImpossibleOnes) {
  Detector detector = grid(8, 8, 2);
  detector.taken = {0, 63};
  Bench bench({detector});
  bench.send(frames_of(detector, 1, 1));
  const ReceiverCounters& counters = bench.finish();
  EXPECT_EQ(counters.delivered, 256U);
  EXPECT_EQ(counters.other_modules, 62U * 128);
  EXPECT_EQ(counters.ports.at(3).name, "port d127 (row 15, column 7)");
  for (const Detector& bad : {grid(5, 13, 1), grid(1, 1, 3), Detector{2, 1, 2, {1, 0}},
                              Detector{2, 1, 2, {2}}, Detector{2, 1, 2, {}}}) {
    EXPECT_THROW(Bench({bad}), std::invalid_argument);
  }
}

TEST(JungfrauReceiver, ASilentLinkIsMaskedAndNamedInBoundedTime) {
  for (const std::uint64_t silent_from : {1, 4}) {
    const auto is_silent = [&](const Sent& s) { return s.row == 1 && s.frame >= silent_from; };
    Bench flowing({kModule});  // No time passes: only the need for room closes frames.
    const Traffic traffic = without(frames_of(kModule, 1, 14), is_silent);
    flowing.send(traffic);
    EXPECT_EQ(flowing.sink.numbers, counting(1, 10));
    const ReceiverCounters& counters = flowing.finish();
    EXPECT_TRUE(flowing.sink.holds(traffic));
    EXPECT_EQ(counters.ports[0].missing, 0U);
    EXPECT_EQ(counters.ports[1].missing, (15 - silent_from) * 64);
    EXPECT_EQ(counters.ports[1].name, "port d1 (row 1, column 0)");

    Bench slow({kModule});
    for (std::uint64_t frame = 1; frame <= 10; ++frame) {
      slow.send(without(frames_of(kModule, frame, 1), is_silent));
      slow.wait(999us);
      EXPECT_EQ(slow.sink.numbers.size(), frame < silent_from ? frame : frame - 1);
      slow.wait(1us);
      EXPECT_EQ(slow.sink.numbers, counting(1, frame));
    }
  }
}

TEST(JungfrauReceiver, TimeSpentWaitingForADatagramIsNotCountedAgainstItsFrame) {
  Bench bench({kModule});
  const Traffic traffic = frames_of(kModule, 1, 1);
  for (std::size_t i = 0; i < 10; ++i) bench.transport.push(traffic[i].bytes());
  bench.receiver.poll(0ms, 100ms);
  bench.wait(99ms);
  EXPECT_TRUE(bench.sink.numbers.empty());
  bench.wait(1ms);
  EXPECT_EQ(bench.sink.numbers.size(), 1U);
}

TEST(JungfrauReceiver, ADuplicateDoesNotHideALoss) {
  for (const std::size_t lost : {0, 1}) {
    Bench bench({kModule});
    Traffic traffic = frames_of(kModule, 1, 1);
    traffic.resize(128 - lost);
    bench.send(Traffic{traffic[0]} + traffic);
    const ReceiverCounters& counters = bench.finish();
    EXPECT_EQ(counters.duplicates, 1U);
    EXPECT_EQ(counters.ports[1].missing, lost);
    EXPECT_TRUE(bench.sink.holds(traffic));
  }
}

TEST(JungfrauReceiver, TellsLateDatagramsFromDuplicatesAfterTheirFrameHasClosed) {
  const Detector detector = grid(1, 1, 1);
  const Traffic all = frames_of(detector, 1, 20);
  const Traffic late(all.begin() + 130, all.begin() + 140);
  const Traffic again(all.begin(), all.begin() + 128);
  const Traffic in_time = without(all, [&](const Sent& s) { return std::ranges::count(late, s); });
  Bench bench({detector});
  bench.send(in_time + late + again + late);
  const ReceiverCounters& counters = bench.finish();
  EXPECT_EQ(counters.late, 10U);
  EXPECT_EQ(counters.duplicates, 138U);
  EXPECT_EQ(counters.ports[0].missing, 10U);
  EXPECT_TRUE(bench.sink.holds(in_time));
}

TEST(JungfrauReceiver, JoinsInMidFrameAndCrossesTheCountersWrap) {
  Traffic traffic = frames_of(kModule, UINT64_MAX - 1, 4);
  traffic.erase(traffic.begin(), traffic.begin() + 127);
  Bench bench({kModule});
  bench.send(traffic);
  EXPECT_EQ(bench.finish().incomplete_frames, 1U);
  EXPECT_EQ(bench.sink.numbers, counting(UINT64_MAX - 1, 4));
  EXPECT_TRUE(bench.sink.holds(traffic));
}

TEST(JungfrauReceiver, CountsWhatIsNotItsOwn) {
  Bench bench({kModule});
  const Bytes good = Sent{1}.bytes();
  for (const std::size_t size : {0, 47, 48, 8239, 8241, 65'507}) {
    Bytes datagram = good;
    datagram.resize(size);
    bench.transport.push(datagram);
  }
  for (const std::size_t byte : {15, 46, 47}) {
    Bytes datagram = good;
    ++datagram[byte];
    bench.transport.push(datagram);
  }
  bench.send({{1, 0, 0, 64}, {1, 2, 0, 0}, {1, 0, 1, 0}, {1, 65'535, 65'535, 0}});
  const ReceiverCounters& counters = bench.finish();
  EXPECT_EQ(counters.malformed, 10U);
  EXPECT_EQ(counters.other_ports, 3U);
  EXPECT_EQ(counters.frames, 0U);
}

TEST(JungfrauReceiver, FollowsARestartOrALongJumpAndLosesNothing) {
  // Back a little, to the very same numbers, far back, just too far ahead, and half way round.
  for (const std::uint64_t next : {1002UL, 1000UL, 990UL, 1UL, 1004UL + 257, (1UL << 63) + 1003}) {
    for (const std::size_t skew : {0, 1}) {
      SCOPED_TRACE(testing::Message() << "on from " << next << ", skew " << skew);
      const Traffic before = without(frames_of(kModule, 1000, 4), [](const Sent& s) {
        return s.packet == 30;  // The new run must not fill these gaps.
      });
      const Traffic after = skewed(frames_of(kModule, next, 3, 1), 1, skew);
      Bench bench({kModule});
      bench.send(before + after);
      EXPECT_EQ(bench.sink.numbers.size(), 7U);
      EXPECT_EQ(bench.finish().restarts, 1U);
      EXPECT_TRUE(bench.sink.holds(before + after));
    }
  }
}

TEST(JungfrauReceiver, AShortGapGivesMaskedFrames) {
  for (const std::size_t gap : {1, 2, 3, 4, 9, 256}) {
    const Traffic traffic = skewed(frames_of(kModule, 1, 3) + frames_of(kModule, 4 + gap, 3), 0, 2);
    Bench bench({kModule});
    bench.send(traffic);
    const ReceiverCounters& counters = bench.finish();
    EXPECT_EQ(bench.sink.numbers, counting(1, gap + 6));
    EXPECT_EQ(counters.incomplete_frames, gap);
    EXPECT_EQ(counters.restarts, 0U);
    EXPECT_TRUE(bench.sink.holds(traffic)) << gap;
  }
}

TEST(JungfrauReceiver, KnownFirstAndLastFramesComeOutThoughWhollyLost) {
  for (const std::uint64_t heard : {10, 11, 13, 14, 30}) {
    for (const std::size_t datagrams : {0, 1, 128}) {
      Traffic traffic = frames_of(kModule, heard, 1);
      traffic.resize(datagrams);
      Bench bench({.detector = kModule, .first_frame = 10});
      bench.send(traffic);
      EXPECT_EQ(bench.finish(31).restarts, 0U);
      EXPECT_EQ(bench.sink.numbers, counting(10, 22));
      EXPECT_TRUE(bench.sink.holds(traffic)) << heard;
    }
  }
}

TEST(JungfrauReceiver, AStrayDoesNotDerailTheStreamEvenIfItComesFirstOrThrice) {
  const Detector detector = grid(1, 1, 1);
  for (const std::uint64_t wild : {0UL, 1100UL, 1UL << 63, UINT64_MAX}) {
    const Traffic strays(3, Sent{wild});
    const Traffic before = frames_of(detector, 1000, 2);
    const Traffic after = frames_of(detector, 1002, 2);
    Bench bench({detector});
    for (const Traffic& part : {strays, before, strays, after, strays}) {
      bench.send(part);
      bench.wait(1s);
    }
    EXPECT_EQ(bench.finish().out_of_step, 9U);
    EXPECT_EQ(bench.sink.numbers, counting(1000, 4));
    EXPECT_TRUE(bench.sink.holds(before + after));
  }
}

TEST(JungfrauReceiver, AModuleWhoseCounterDisagreesDoesNotDerailTheOthers) {
  const Detector detector = grid(3, 1, 1);
  for (const std::int64_t offset : {-500, -3, 1, 3, 5, 12, 1'000'000}) {
    for (const std::chrono::nanoseconds pause : {0s, 1s}) {
      SCOPED_TRACE(testing::Message() << "offset " << offset << ", pause " << pause.count());
      Bench bench({detector});
      for (std::uint64_t frame = 1000; frame < 1009; ++frame) {
        Traffic traffic = frames_of(detector, frame, 1);
        std::ranges::stable_sort(traffic, {}, &Sent::row);  // The odd one has the first word.
        for (Sent& sent : traffic) sent.frame += sent.row == 0 ? offset : 0;
        bench.send(traffic);
        bench.wait(pause);
      }
      const ReceiverCounters& counters = bench.finish();
      EXPECT_EQ(counters.ports[1].delivered + counters.ports[2].delivered, 2U * 9 * 128);
      EXPECT_GT(counters.ports[0].missing, 0U);
      EXPECT_EQ(counters.restarts, 0U);
      EXPECT_LE(counters.frames, 9U + 5);
    }
  }
}

TEST(JungfrauReceiver, RanksThatShareAStreamGetTheSameFrames) {
  Detector detector = grid(2, 1, 1);
  const auto is_lost = [](const Sent& s) { return s.row == 1 && (s.frame < 7 || s.frame > 12); };
  const Traffic traffic = without(frames_of(detector, 5, 10), is_lost) +
                          skewed(frames_of(detector, 30, 3), 1, 1) + frames_of(detector, 1, 2, 1);
  std::vector<std::uint64_t> expected = counting(5, 28);
  expected.insert(expected.end(), {1, 2});
  for (const std::size_t module : {0, 1}) {
    detector.taken = {module};
    Bench bench({detector});
    bench.send(traffic);
    const Traffic own = without(traffic, [&](const Sent& s) { return s.row != module; });
    EXPECT_EQ(bench.finish().other_modules, traffic.size() - own.size());
    EXPECT_EQ(bench.sink.numbers, expected);
    EXPECT_EQ(bench.sink.frames[0].bunch_id, 5U + 77);
    EXPECT_TRUE(bench.sink.holds(own));
  }
}

TEST(JungfrauReceiver, ReceivesAnyRepeatingOrderInPlace) {
  Traffic ascending = frames_of(kModule, 1, 6);
  std::ranges::sort(ascending, {},
                    [](const Sent& s) { return std::tie(s.frame, s.row, s.packet); });
  for (const Traffic& traffic : {frames_of(kModule, 1, 6), ascending}) {
    Bench bench({kModule});
    bench.send(traffic);
    // One frame teaches the order, and a frame's first batch comes before it is open.
    EXPECT_GE(bench.finish().received_in_place, 4U * 96);
    EXPECT_TRUE(bench.sink.holds(traffic));
  }
}

TEST(JungfrauReceiver, RandomFaultsAreCountedExactlyAndWrongGuessesDamageNothing) {
  std::uint64_t in_place = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed, "faults", 0);
    const Detector detector = grid(1 + seed % 2, 1, 1 + seed / 2 % 2);
    const double share = std::array{0.002, 0.01, 0.3}[seed % 3];
    std::vector<std::pair<double, Sent>> timed;
    Traffic kept;
    const Traffic all = frames_of(detector, 1, 10);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (random.uniform() < share) continue;
      kept.push_back(all[i]);
      const auto time = static_cast<double>(i);
      timed.emplace_back(time + (random.uniform() < share ? 200 * random.uniform() : 0), all[i]);
      if (random.uniform() < share) timed.emplace_back(time + 900 * random.uniform(), all[i]);
    }
    std::ranges::stable_sort(timed, {}, [](const auto& entry) { return entry.first; });
    Traffic traffic;
    for (const auto& [time, sent] : timed) traffic.push_back(sent);

    Bench bench({.detector = detector, .first_frame = 1});
    bench.send(traffic, 32 - seed);
    const ReceiverCounters& counters = bench.finish(10);
    EXPECT_TRUE(bench.sink.holds(kept));
    EXPECT_EQ(counters.duplicates, traffic.size() - kept.size());
    in_place += counters.received_in_place;
  }
  EXPECT_GT(in_place, 1000U);
}

TEST(JungfrauReceiver, TakesFourPortsFromRealSockets) {
  const Detector detector = grid(1, 2, 2);
  host::SocketTransport transport{std::vector<host::Endpoint>(4)};
  CheckingSink sink(detector);
  host::jungfrau::Receiver receiver({detector}, transport, sink);
  host::UdpSocket board;
  const Traffic traffic = frames_of(detector, 1, 4);
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    const Sent& sent = traffic[i];
    board.send({.port = transport.port(2 * sent.column + sent.row)}, sent.bytes());
    // A socket with the default buffer holds a dozen.
    while (i % 16 == 15 && receiver.counters().datagrams <= i) {
      ASSERT_GT(receiver.poll({}, 10s).count, 0U);
    }
  }
  EXPECT_EQ(sink.numbers, counting(1, 4));
  EXPECT_TRUE(sink.holds(traffic));
}

}  // namespace
}  // namespace daqloop::test

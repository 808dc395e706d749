#include <gtest/gtest.h>

#include <map>
#include <set>

#include "daqloop/host/memory_transport.hpp"
#include "host/stream_fixture.hpp"

namespace daqloop::test {
namespace {

using namespace std::chrono_literals;
using reference::tcspc::BoardSettings;

// Frames of three full datagrams and a short one. With its end, a frame is five datagrams.
constexpr BoardSettings kBoard{.stream = 7, .readings_per_datagram = 10, .readings_per_frame = 33};
constexpr std::size_t kPerFrame = 5;

struct Rig {
  explicit Rig(const host::ReceiverSettings& settings = receiver_settings(kBoard))
      : sink(settings.assembly.max_frame_bytes), receiver(settings, transport, sink) {}

  void play(std::span<const Bytes> datagrams, host::Time now = {}) {
    for (const Bytes& datagram : datagrams) transport.push(datagram);
    while (receiver.poll(now, 0ms).count > 0) {
    }
  }

  host::AssemblyCounters finish() {
    receiver.finish();
    const host::ReceiverCounters all = receiver.counters();
    const host::AssemblyCounters& counts = all.assembly;
    EXPECT_EQ(all.malformed + all.other_stream + counts.delivered.datagrams +
                  counts.ends.datagrams + counts.duplicates.datagrams +
                  counts.discarded().datagrams,
              all.datagrams);
    return counts;
  }

  // The last frames delivered are complete, and are these.
  void expect_to_end_with(std::span<const Bytes> frames) const {
    ASSERT_GE(sink.delivered.size(), frames.size());
    for (std::size_t i = 0; i < frames.size(); ++i) {
      const auto& [frame, memory] = sink.delivered[sink.delivered.size() - frames.size() + i];
      EXPECT_TRUE(frame.complete()) << "frame " << frame.number;
      EXPECT_EQ(memory, frames[i]) << "frame " << frame.number;
    }
  }

  host::MemoryTransport transport;
  RecordingSink sink;
  host::Receiver receiver;
};

TEST(Receiver, AssemblesFramesAndAcknowledgesOnlyTheirEnds) {
  const Stream stream(kBoard, 3);
  Rig rig;
  rig.play(stream.datagrams);

  EXPECT_EQ(rig.sink.delivered.size(), 3U);  // With no timeout, and before finish().
  rig.expect_to_end_with(stream.frames);
  const std::vector<Bytes> replies = rig.transport.take_replies();
  ASSERT_EQ(replies.size(), 3U);
  EXPECT_EQ(replies[1],
            (Bytes{0xda, 0x71, 1, 3, 0, 7, 0, 0, 0, 0, 0, 1, 0, 0, 0, 8, 0, 0, 0, 33, 0, 0, 0, 0}));
}

TEST(Receiver, CountsOneDatagramTwiceAsNoLoss) {
  Stream stream(kBoard, 2);
  stream.datagrams.insert(stream.datagrams.begin() + 2, stream.datagrams[1]);
  Rig rig;
  rig.play(stream.datagrams);
  const host::AssemblyCounters counts = rig.finish();
  EXPECT_EQ(counts.lost_datagrams, 0U);
  EXPECT_EQ(counts.duplicates.datagrams, 1U);
  rig.expect_to_end_with(stream.frames);
}

TEST(Receiver, ADuplicateDoesNotHideALoss) {
  Stream stream(kBoard, 1);
  stream.datagrams[2] = stream.datagrams[1];
  Rig rig;
  rig.play(stream.datagrams);
  const host::AssemblyCounters counts = rig.finish();
  EXPECT_EQ(counts.lost_datagrams, 1U);
  EXPECT_EQ(counts.duplicates.datagrams, 1U);
  ASSERT_EQ(rig.sink.delivered.size(), 1U);
  EXPECT_FALSE(rig.sink.delivered[0].frame.complete());
  EXPECT_EQ(rig.sink.delivered[0].frame.received,
            (std::vector<host::ByteRange>{{0, 60}, {90, 99}}));
}

TEST(Receiver, FindsAnyOneLossOnEitherSideOfBothWraps) {
  BoardSettings board = kBoard;
  board.first_frame = 0xffff'ffff;
  board.first_sequence = 0xffff'fffa;
  const Stream stream(board, 3);
  for (std::size_t lost = 0; lost < stream.datagrams.size(); ++lost) {
    SCOPED_TRACE(testing::Message() << "without datagram " << lost);
    std::vector<Bytes> datagrams = stream.datagrams;
    datagrams.erase(datagrams.begin() + lost);
    Rig rig(receiver_settings(board));
    rig.play(datagrams);
    const host::AssemblyCounters counts = rig.finish();
    EXPECT_EQ(counts.lost_datagrams, lost % kPerFrame == 4 ? 0U : 1U);
    EXPECT_EQ(counts.restarts, 0U);
    ASSERT_EQ(rig.sink.delivered.size(), 3U);
    for (std::uint32_t i = 0; i < 3; ++i) {
      EXPECT_EQ(rig.sink.delivered[i].frame.number, board.first_frame + i);
      EXPECT_EQ(rig.sink.delivered[i].frame.complete(), i != lost / kPerFrame);
    }
  }
}

TEST(Receiver, WaitsForAStragglerUntilTheTimeoutAndCountsItLateAfter) {
  const Stream stream(kBoard, 1);
  for (const host::Time arrival : {999us, 1000us}) {
    Rig rig;
    rig.play(std::span(stream.datagrams).subspan(1));
    rig.play({}, arrival);
    rig.play(std::span(stream.datagrams).first(1), arrival);
    const host::AssemblyCounters counts = rig.finish();
    EXPECT_EQ(counts.lost_datagrams, 0U);
    EXPECT_EQ(counts.late.body_bytes, arrival < 1ms ? 0U : 30U);
    EXPECT_EQ(counts.incomplete_frames, arrival < 1ms ? 0U : 1U);
  }
}

TEST(Receiver, StartingInMidFrameCountsEachDiscardedDatagram) {
  const Stream stream(kBoard, 3);
  host::ReceiverSettings settings = receiver_settings(kBoard);
  settings.assembly.start.reset();
  Rig rig(settings);
  rig.play(std::span(stream.datagrams).subspan(2));
  const host::AssemblyCounters counts = rig.finish();
  EXPECT_EQ(counts.joined_mid_frame.datagrams, 2U);
  EXPECT_EQ(counts.joined_mid_frame.body_bytes, 39U);
  EXPECT_EQ(counts.lost_datagrams, 0U);
  EXPECT_EQ(counts.frames, 2U);
  rig.expect_to_end_with(std::span(stream.frames).subspan(1));
}

TEST(Receiver, FollowsCountersThatRestartOrJumpWithinTwoFrames) {
  struct Change {
    const char* what;
    std::size_t after_datagrams;
    std::uint32_t frame;
    std::uint32_t sequence;
  };
  for (const auto [what, after, frame, sequence] :
       {Change{"restart after one datagram", 1, 0, 0},
        Change{"restart in the first frame", 2, 0, 0}, Change{"restart in the second", 7, 0, 0},
        Change{"restart between frames", 10, 0, 0}, Change{"restart after long", 9002, 0, 0},
        Change{"frame alone restarts", 20, 0, 16}, Change{"frame jumps", 10, 2'000'000'000, 8},
        Change{"frame jumps a little", 10, 100, 8}, Change{"sequence jumps", 10, 2, 1'000'000'000},
        Change{"both jump", 12, 70'000, 280'000}}) {
    SCOPED_TRACE(what);
    BoardSettings changed = kBoard;
    changed.first_frame = frame;
    changed.first_sequence = sequence;
    const Stream before(kBoard, after / kPerFrame + 1);
    const Stream later(changed, 6, 2);
    Rig rig;
    rig.play(std::span(before.datagrams).first(after));
    rig.play(later.datagrams);
    const host::AssemblyCounters counts = rig.finish();

    EXPECT_EQ(counts.restarts, 1U);
    EXPECT_EQ(counts.lost_datagrams, 0U);
    EXPECT_LE(counts.frames, before.frames.size() + later.frames.size());
    EXPECT_LE(rig.sink.most_lent, 4U);
    rig.expect_to_end_with(later.frames);
  }
}

TEST(Receiver, NeverJoinsTwoRunsInOneFrameWhateverIsLostAfterARestart) {
  const BoardSettings board{.readings_per_datagram = 2, .readings_per_frame = 80};
  const Stream before(board, 1);
  const Stream later(board, 2, 2);
  for (std::size_t sent = 1; sent < 40; ++sent) {
    SCOPED_TRACE(testing::Message() << "restart after " << sent);
    Rig rig(receiver_settings(board));
    rig.play(std::span(before.datagrams).first(sent));
    rig.play(std::span(later.datagrams).first(1));
    rig.play(std::span(later.datagrams).subspan(sent));  // Just where the old run left off.
    EXPECT_EQ(rig.finish().restarts, 1U);
    for (const auto& [frame, memory] : rig.sink.delivered) {
      EXPECT_TRUE(!frame.complete() || memory == later.frames[frame.number]);
    }
    rig.expect_to_end_with(std::span(later.frames).last(1));
  }
}

TEST(Receiver, ABurstOfVeryLateDatagramsIsNoRestart) {
  const Stream stream(kBoard, 30);
  Rig rig;
  rig.play(std::span(stream.datagrams).subspan(4));
  rig.play(std::span(stream.datagrams).first(3 * kPerFrame));
  const host::AssemblyCounters counts = rig.finish();
  EXPECT_EQ(counts.restarts, 0U);
  EXPECT_EQ(counts.frames, 30U);
  EXPECT_EQ(counts.late.datagrams, 4U);
  EXPECT_EQ(counts.duplicates.datagrams, 8U);
  EXPECT_EQ(counts.lost_datagrams, 0U);
}

TEST(Receiver, AnOutageGivesFlaggedFramesAndNoRestart) {
  Stream stream(kBoard, 40);
  stream.datagrams.erase(stream.datagrams.begin() + 7, stream.datagrams.begin() + 30 * kPerFrame);
  Rig rig;
  rig.play(stream.datagrams);
  const host::AssemblyCounters counts = rig.finish();
  EXPECT_EQ(counts.restarts, 0U);
  EXPECT_EQ(counts.frames, 40U);
  EXPECT_EQ(counts.incomplete_frames, 29U);
  EXPECT_EQ(counts.lost_datagrams, 2U + 28 * 4);
  rig.expect_to_end_with(std::span(stream.frames).subspan(30));
}

TEST(Receiver, StraysAndOldEndsLeaveTheStreamAlone) {
  BoardSettings far = kBoard;
  far.first_frame = 90;
  far.first_sequence = 360;
  const Stream stream(kBoard, 30);
  std::vector<Bytes> datagrams = stream.datagrams;
  const Bytes stray = Stream(far, 1).datagrams[0];
  datagrams.insert(datagrams.begin() + 141,
                   {stream.datagrams[4], stream.datagrams[9], stream.datagrams[14],
                    stream.datagrams[0], stray, stray, stray});
  Rig rig;
  rig.play(datagrams);
  const host::AssemblyCounters counts = rig.finish();
  EXPECT_EQ(counts.restarts, 0U);
  EXPECT_EQ(counts.out_of_step.datagrams, 1U);
  EXPECT_EQ(counts.duplicates.datagrams, 3U);
  EXPECT_EQ(rig.receiver.counters().acknowledgements, 33U);
  rig.expect_to_end_with(stream.frames);
}

TEST(Receiver, CountsAndSkipsMalformedDatagrams) {
  const Stream stream(kBoard, 1);
  const Bytes& sound = stream.datagrams[2];
  const auto with = [&](std::size_t offset, std::uint8_t value) {
    Bytes changed = sound;
    changed[offset] = value;
    return changed;
  };
  const auto cut = [&](std::size_t size) { return Bytes(sound.begin(), sound.begin() + size); };
  std::vector<Bytes> datagrams = stream.datagrams;
  datagrams.insert(datagrams.begin() + 2,
                   {cut(0), cut(23), cut(24), cut(26), with(0, 0), with(2, 2), with(3, 2),
                    with(3, 3), Bytes(65'507, 1), with(5, 8)});
  Rig rig;
  rig.play(std::span(datagrams).first(2));  // So that the rest land in the frame's memory.
  rig.play(std::span(datagrams).subspan(2));
  rig.finish();
  EXPECT_EQ(rig.receiver.counters().malformed, 9U);
  EXPECT_EQ(rig.receiver.counters().other_stream, 1U);
  rig.expect_to_end_with(stream.frames);
}

TEST(Receiver, AFrameLargerThanItsSlotIsFlaggedAndWritesNothingBeyond) {
  host::ReceiverSettings settings = receiver_settings(kBoard);
  settings.assembly.max_frame_bytes = 75;
  Rig rig(settings);
  rig.play(Stream(kBoard, 2).datagrams);
  const host::AssemblyCounters counts = rig.finish();
  EXPECT_EQ(counts.misfit.datagrams, 4U);
  EXPECT_EQ(counts.incomplete_frames, 2U);
}

TEST(Receiver, DatagramsInOrderNeedNoSecondCopy) {
  const BoardSettings board{.readings_per_datagram = 10, .readings_per_frame = 10'000};
  const Stream stream(board, 2);
  Rig rig(receiver_settings(board));
  rig.play(stream.datagrams);
  // All but the batch in which a frame opens.
  EXPECT_GE(rig.receiver.counters().received_in_place, 2000U - 2 * 32);
  rig.expect_to_end_with(stream.frames);
}

TEST(Receiver, AnyMixOfLinkFaultsGivesExactlyTheBytesThatArrived) {
  const BoardSettings board{
      .readings_per_datagram = 7, .readings_per_frame = 150, .first_sequence = 0xffff'ff00};
  constexpr std::size_t kDatagramsPerFrame = 23;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const Stream stream(board, 12, seed);
    Random random(seed, "faults");
    const double rate = 0.3 * random.uniform();
    std::multimap<std::size_t, std::size_t> arrivals;
    std::set<std::size_t> lost;
    std::uint64_t duplicated = 0;
    for (std::size_t i = 0; i < stream.datagrams.size(); ++i) {
      const bool is_data = i % kDatagramsPerFrame != kDatagramsPerFrame - 1;
      if (is_data && random.chance(rate)) {
        lost.insert(i);
        continue;
      }
      arrivals.emplace(i + (random.chance(rate) ? random.below(30) : 0), i);
      if (!random.chance(rate)) continue;
      arrivals.emplace(i + random.below(30), i);
      duplicated += is_data ? 1 : 0;
    }
    host::ReceiverSettings settings = receiver_settings(board);
    settings.batch_datagrams = 1 + random.below(16);
    Rig rig(settings);
    std::vector<Bytes> datagrams;
    for (const auto& [time, index] : arrivals) datagrams.push_back(stream.datagrams[index]);
    rig.play(datagrams);
    const host::AssemblyCounters counts = rig.finish();

    EXPECT_EQ(counts.lost_datagrams, lost.size());
    EXPECT_EQ(counts.duplicates.datagrams, duplicated);
    ASSERT_EQ(rig.sink.delivered.size(), stream.frames.size());
    for (std::size_t f = 0; f < stream.frames.size(); ++f) {
      const auto& [frame, memory] = rig.sink.delivered[f];
      std::vector<int> found(memory.size(), -1);
      for (const auto [begin, end] : frame.received)
        std::copy_n(&memory[begin], end - begin, &found[begin]);
      std::vector<int> expected(stream.frames[f].begin(), stream.frames[f].end());
      for (std::size_t byte = 0; byte < expected.size(); ++byte) {
        if (lost.contains(f * kDatagramsPerFrame + byte / 21)) expected[byte] = -1;
      }
      EXPECT_EQ(found, expected);
      EXPECT_EQ(frame.complete(), std::count(expected.begin(), expected.end(), -1) == 0);
    }
  }
}

TEST(Receiver, RandomHeadersKeepMemoryAndOutputBounded) {
  const Stream stream(kBoard, 400);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed, "damage");
    std::vector<Bytes> datagrams = stream.datagrams;
    for (Bytes& datagram : datagrams) {
      while (random.chance(0.3))
        datagram[8 + random.below(16)] = static_cast<std::uint8_t>(random.bits());
    }
    Rig rig;
    rig.play(datagrams);
    EXPECT_LE(rig.finish().frames, datagrams.size());
    EXPECT_LE(rig.sink.most_lent, 4U);
  }
}

TEST(HeaderLayout, ReadsLittleEndianFieldsOfAnyWidth) {
  const host::HeaderLayout layout{.size_bytes = 11,
                                  .order = std::endian::little,
                                  .end_type = 1,
                                  .frame = {0, 8},
                                  .sequence = {8, 2},
                                  .offset = {10, 1},
                                  .item_bytes = 2};
  const Bytes datagram{1, 2, 3, 4, 5, 6, 7, 8, 0xff, 0xfe, 9, 0, 0};
  const host::Header header = layout.parse(datagram, datagram.size()).value_or(host::Header{});
  EXPECT_EQ(header.frame, 0x0807'0605'0403'0201U);
  EXPECT_EQ(header.sequence, 0xfeffU);
  EXPECT_EQ(header.offset_bytes, 18U);
  EXPECT_EQ(layout.sequence.distance(0xfffe, 1), 3);
  EXPECT_EQ(layout.sequence.advance(1, -3), 0xfffeU);
  EXPECT_EQ(layout.frame.distance(0, UINT64_MAX), -1);
  EXPECT_TRUE(layout.acknowledgement(datagram).empty());
}

}  // namespace
}  // namespace daqloop::test

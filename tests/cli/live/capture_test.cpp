#include "cli/live/live.hpp"
#include "support/recordings.hpp"

namespace daqloop::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

class EachChain : public Live, public testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] static Command with_truth() { return {GetParam() + ".toml"}; }
  [[nodiscard]] static Command without_truth() { return settings_of(GetParam()); }
  [[nodiscard]] static bool is_jungfrau() { return GetParam() == "jungfrau"; }
};
INSTANTIATE_TEST_SUITE_P(Live, EachChain,
                         testing::Values("tcspc", "digitizer", "optical", "jungfrau"),
                         [](const auto& chain) { return chain.param; });

TEST_P(EachChain, ReorderedAndAllowedRepeatedDatagramsPassAndTheChainIsFound) {
  Capture capture = written(GetParam());
  std::swap(capture.records[1], capture.records[2]);
  capture.records.insert(capture.records.begin() + 3, std::string(capture.records[1]));
  for (const Command& arguments : {with_truth(), without_truth()}) {
    EXPECT_THAT(receive(1, capture, arguments), ElementsAre(Key("duplicates")));
    receive(0, capture, join(arguments, {"--set=check.allowed_duplicates_percent=5"}));
    EXPECT_EQ(result()["cases"][0]["chain"], GetParam());
    EXPECT_EQ(metric("udp_datagrams"), capture.records.size());
    EXPECT_EQ(metric("datagrams_duplicated"), 1);
  }
  EXPECT_GT(read("daqloop-out/data.h5").size(), 3000U);
}

TEST_P(EachChain, MalformedDatagramsOfTheBoardsFlowFailUnlessTheyAreAllowed) {
  Capture capture = written(GetParam());
  capture.records.insert(capture.records.begin(), 2, std::string(capture.records[0]));
  for (const int datagram : {0, 1}) capture.byte(datagram, is_jungfrau() ? 47 : 2) = 9;  // Version.
  capture.records[1][Capture::kPayload - 7] ^= 1;  // Another source port.
  EXPECT_THAT(receive(1, capture, with_truth()), ElementsAre(Key("malformed_datagrams")));
  EXPECT_EQ(metric("datagrams_malformed"), 1);
  receive(0, capture, join(without_truth(), {"--set=check.allowed_malformed_percent=5"}));
}

TEST_F(Live, AScenariosLinkFaultsAllowTheirOwnShareAndNoMore) {
  write("faulty.toml",
        read("optical.toml") + "link = { duplication_percent = 10, malformed_percent = 10 }\n");
  const Capture sound = written("optical");
  const auto with_every = [&](std::size_t nth) {
    Capture capture(sound.header);
    for (std::size_t i = 0; i < sound.records.size(); ++i) {
      capture.records.insert(capture.records.end(), i % nth == 0 ? 3 : 1, sound.records[i]);
      if (i % nth == 0) capture.byte(capture.records.size() - 1, 0) ^= 1;
    }
    return capture;
  };
  receive(0, with_every(9), {"faulty.toml"});
  EXPECT_THAT(receive(1, with_every(5), {"faulty.toml"}),
              ElementsAre(Key("duplicates"), Key("malformed_datagrams")));
}

TEST_F(Live, AResentEndIsNoDuplicateAndCopiesMustAgree) {
  const Capture sound = written("tcspc");
  for (const auto& [datagram, offset] : {std::pair(41, 23), std::pair(40, 100)}) {
    Capture capture = sound;
    capture.records.push_back(sound.records[datagram]);
    const Command allowed{"--set=check.allowed_duplicates_percent=5"};
    receive(0, capture, datagram == 41 ? Command{} : allowed);
    capture.byte(42, offset) ^= 1;
    EXPECT_THAT(receive(1, capture, allowed), ElementsAre(Key("duplicates_agree")));
  }
}

TEST_F(Live, ALastFrameOfBrokenPacketsFails) {
  const Capture sound = written("tcspc");
  const std::function<void(std::string&)> faults[] = {
      [](std::string& record) {  // Shorter than its IP length, yet captured whole.
        record.resize(16 + 40);
        for (const int length : {8, 12}) record.replace(length, 4, std::string("\x28\0\0\0", 4));
      },
      [](std::string& record) {
        record.replace(Capture::kPayload - 4, 2, 2, '\0');
      },                         // UDP length.
      [](std::string& record) {  // A first fragment, with its checksum left to the card.
        record.replace(16 + 2, 2, std::string("\0\x24", 2));
        record[16 + 6] = 0x20;
        record.replace(16 + 10, 2, 2, '\0');
      }};
  for (const auto& fault : faults) {
    Capture capture = sound;
    std::for_each(capture.records.begin() + 28, capture.records.end(), fault);
    EXPECT_THAT(receive(1, capture, {})["packets_intact"], HasSubstr("14 of 42"));
  }
}

TEST_F(Live, WritingACaptureLosesNoFile) {
  const std::string scenario = read("tcspc.toml");
  write("x.previous", scenario);
  EXPECT_THAT(daqloop(2, {"send", "tcspc.toml", "--write=./tcspc.toml"}), HasSubstr("the input"));
  EXPECT_THAT(daqloop(2, {"send", "x.previous", "--write=x"}), HasSubstr("the input"));
  EXPECT_EQ(read("tcspc.toml"), scenario);
  write("sent.pcap", "earlier");
  written("tcspc");
  EXPECT_EQ(read("sent.pcap.previous"), "earlier");
}

TEST_P(EachChain, AWrongSeedOrOneWrongBitFails) {
  Capture capture = written(GetParam());
  EXPECT_THAT(receive(1, capture, join(with_truth(), {"--seed=2"})),
              ElementsAre(Key("board_bytes")));
  capture.byte(5, 60) ^= 1;
  EXPECT_THAT(receive(1, capture, with_truth()),
              Contains(Key(is_jungfrau() ? "image_words" : "board_bytes")));
  capture.byte(5, 60) ^= 1;
  capture.byte(5, is_jungfrau() ? 32 : 7) ^= 1;  // A header field that no receiver reads.
  EXPECT_THAT(receive(1, capture, with_truth())["board_bytes"],
              HasSubstr(is_jungfrau() ? "byte 32" : "byte 7"));
}

TEST_P(EachChain, ALostDatagramFailsUnlessItIsAllowed) {
  const Command allowed{"--set=check.allowed_loss_percent=5",
                        "--set=check.allowed_incomplete_frames_percent=50"};
  for (const int lost : {0, 5}) {
    Capture capture = written(GetParam());
    capture.lose(lost);
    EXPECT_THAT(receive(1, capture, without_truth()), Contains(Key("loss"))) << lost;
    if (lost == 0) continue;
    EXPECT_THAT(receive(1, capture, with_truth()),
                AllOf(Contains(Key("loss")), Contains(Key("incomplete_frames"))));
    EXPECT_EQ(failed_checks().contains("scenario_loss"), !is_jungfrau());
    EXPECT_EQ(metric("datagrams_lost"), 1);
    receive(0, capture, join(with_truth(), allowed));
  }
}

TEST_P(EachChain, FewerOrMoreFramesThanTheScenarioHasFail) {
  const std::string length = GetParam() == "digitizer" ? "--set=run.samples=400000"
                             : GetParam() == "optical" ? "--set=run.frames=601"
                                                       : "--set=run.frames=4";
  EXPECT_FALSE(receive(1, written(GetParam(), {length}), with_truth())["board_bytes"].empty());
  Capture capture = written(GetParam());
  const std::map<std::string, int> of_one_frame{
      {"tcspc", 14}, {"digitizer", 5}, {"optical", 4}, {"jungfrau", 128}};
  capture.records.resize(of_one_frame.at(GetParam()));
  EXPECT_THAT(receive(1, capture, with_truth()), ElementsAre(Key("whole_scenario")));
}

// The RTL's order of records is not the model's, and its capture has ARP and acknowledgements too.
TEST_F(Live, TheCaptureOfASimulatedBoardPasses) {
  for (const std::string chain : {"digitizer", "jungfrau"}) {
    daqloop(0, {"run", chain + ".toml", "--set=run.capture=true", "--out=rtl"});
    daqloop(0, {"receive", chain + ".toml", "--pcap=rtl/wire.pcap"});
    EXPECT_GT(metric("packets_not_udp"), 0);
    daqloop(1, {"receive", chain + ".toml", "--pcap=rtl/wire.pcap", "--seed=2"});
    daqloop(1, {"receive", chain, "--pcap=rtl/wire.pcap", "--port=9"});
    EXPECT_THAT(failed_checks(), ElementsAre(Key("data_received")));
  }
}

TEST_F(Live, FaultsThatNeedNoTruthFail) {
  const Capture sound = written("tcspc");
  Capture capture = sound;
  capture.byte(13, 23) = 9;  // The first end of frame owns up to drops.
  EXPECT_THAT(receive(1, capture, {})["loss"], HasSubstr("dropped 9 items"));

  capture = sound;
  const Capture again = written("tcspc", {"--seed=2"});
  capture.records.insert(capture.records.end(), again.records.begin(), again.records.end());
  EXPECT_THAT(receive(1, capture, {}), Contains(Key("datagram_order")));

  capture = sound;
  for (std::size_t i = 28; i < 42; ++i) capture.records[i][Capture::kPayload - 1] = 1;
  EXPECT_THAT(receive(1, capture, {}), ElementsAre(Key("packets_intact")));
  EXPECT_EQ(metric("packets_bad_udp_checksum"), 14);
  EXPECT_EQ(metric("udp_datagrams"), 42);

  capture = sound;
  capture.records.push_back(capture.records[3]);
  capture.byte(42, 100) ^= 1;
  EXPECT_THAT(receive(1, capture, {"tcspc.toml"})["board_bytes"], HasSubstr("came twice"));

  EXPECT_THAT(receive(1, sound, {"--set=board.stream=2"}), ElementsAre(Key("data_received")));
  EXPECT_THAT(receive(1, sound, {"--set=board.readings_per_frame=30000"}), Contains(Key("loss")));
  EXPECT_THAT(receive(1, sound, {"--set=fit.first_bin=0", "--set=fit.last_bin=700"}),
              Contains(Key("flagged_fits")));
  EXPECT_THAT(receive(1, written("digitizer"), {"--set=board.mode=peaks"}),
              AllOf(Contains(Key("record_format")), Contains(Key("balance"))));
  EXPECT_THAT(receive(1, written("optical"), {}), ElementsAre(Key("frame_size")));
  capture = written("optical");
  capture.records.resize(4);
  EXPECT_THAT(receive(1, capture, settings_of("optical")), ElementsAre(Key("video_processed")));
  write("mask.npy", "no image");
  EXPECT_THAT(
      receive(1, written("optical"),
              join(settings_of("optical"), {"--set=mask.file=mask.npy"}))["video_processed"],
      HasSubstr("mask.npy"));
  EXPECT_THAT(receive(1, written("jungfrau"), {"--set=board.exposure_us=20"}),
              ElementsAre(Key("detector_mode")));
  EXPECT_THAT(receive(1, written("jungfrau", {"--set=detector.module_columns=2"}), {}),
              ElementsAre(Key("loss")));
}

TEST_F(Live, ARunningBoardCanBeJoinedAndLeft) {
  Capture capture = written("optical");
  capture.lose(0, 4 * 10 + 1);
  capture.records.resize(capture.records.size() - 2);
  EXPECT_THAT(receive(1, capture, settings_of("optical")), ElementsAre(Key("incomplete_frames")));
  receive(0, capture, join(settings_of("optical"), {"--frames=500"}));
  EXPECT_EQ(metric("datagrams_before_first_frame"), 2);
  EXPECT_GE(metric("frames"), 500);
  EXPECT_THAT(receive(1, capture, join(settings_of("optical"), {"--frames=600"})),
              Contains(Key("completed")));
}

TEST_F(Live, EveryFramesResultsAreStored) {
  if (!find_program("h5dump")) GTEST_SKIP() << "no h5dump";
  receive(0, written("tcspc", {"--set=board.first_frame=7"}), {});
  const auto dump = [&](const Command& options) {
    return run_command(join(join({"h5dump"}, options), {"daqloop-out/data.h5"}), folder_).output;
  };
  EXPECT_THAT(dump({"-d", "/frame_number"}), HasSubstr("7, 8, 9"));
  const std::string pixel = dump({"-d", "/lifetime_ns", "-s", "2,9,9", "-c", "1,1,1"});
  // 625 photons give about 5%.
  EXPECT_NEAR(std::stod(pixel.substr(pixel.find("(2,9,9):") + 8)), 1.5, 0.45);

  Capture video = written("optical");
  receive(0, video, settings_of("optical"));
  const std::string raw = read("daqloop-out/raw.npy");
  EXPECT_EQ(raw.substr(raw.size() - 20), video.records[2398].substr(Capture::kPayload + 24));
  EXPECT_THAT(dump({"-H", "-d", "/video"}), HasSubstr("( 600, 12, 10 )"));
}

TEST_F(Live, ADetectorsStreamTakesACalibration) {
  const Command calibrated{"jungfrau", "--set=calibration.pedestals=darks.pcap"};
  write("darks.pcap",
        written("jungfrau", {"--set=source.pattern=dark", "--set=run.frames=12"}).text());
  receive(0, written("jungfrau", {"--set=source.pattern=dark"}), calibrated);
  EXPECT_THAT(read("daqloop-out/checks.csv"), HasSubstr("negative_pixels"));
  // Another seed is another sensor.
  EXPECT_THAT(
      receive(1, written("jungfrau", {"--set=source.pattern=dark", "--seed=2"}), calibrated),
      ElementsAre(Key("negative_pixels")));
  EXPECT_THAT(
      receive(1, written("jungfrau", {"--set=source.pattern=dark", "--set=board.daq_info=0xF01"}),
              calibrated),
      ElementsAre(Key("detector_mode")));
}

TEST_F(Live, AnEarlierResultThatIsAnInputSurvivesAnEmptyRun) {
  write("darks.pcap",
        written("jungfrau", {"--set=source.pattern=dark", "--set=run.frames=12"}).text());
  daqloop(0,
          {"receive", "jungfrau", "--pcap=darks.pcap", "--set=calibration.pedestals=darks.pcap"});
  const std::string earlier = read("daqloop-out/data.h5");
  receive(1, written("tcspc"), {"jungfrau", "--set=calibration.pedestals=daqloop-out/data.h5"});
  EXPECT_TRUE(read("daqloop-out/data.h5") == earlier);
}

TEST_F(Live, ForeignCapturesAreCountedAsTsharkDoesAndNeverPass) {
  SKIP_WITHOUT_RECORDINGS();
  for (const auto& [name, datagrams, bytes] :
       {std::tuple("test006.pcapng", 5, 1280), std::tuple("same_ports.pcap", 4, 29344),
        std::tuple("ldp-common-session.pcap", 9, 378), std::tuple("sll.pcap", 28, 1934)}) {
    for (const Command& chain : {Command{}, Command{"tcspc"}}) {
      daqloop(1, join({"receive", "--pcap", recordings() / "captures" / name}, chain));
      EXPECT_EQ(metric("udp_datagrams"), datagrams) << name;
      EXPECT_EQ(metric("udp_payload_bytes"), bytes) << name;
      EXPECT_THAT(failed_checks(), ElementsAre(Key("data_received")));
    }
  }
}

TEST_F(Live, BadUsageIsRefused) {
  Capture mixed = written("tcspc");
  write("cut.pcap", mixed.text().substr(0, 5000));
  write("empty.pcap", mixed.header);
  mixed.records.push_back(written("optical").records[0]);
  write("mixed.pcap", mixed.text());
  const std::pair<Command, const char*> cases[] = {
      {{"receive"}, "name a chain"},
      {{"receive", "tcpsc"}, "unknown chain"},
      {{"receive", "none.toml"}, "none.toml"},
      {{"receive", "--pcap=cut.pcap"}, "cut.pcap: packet 1"},
      {{"receive", "--pcap=mixed.pcap"}, "optical and of tcspc"},
      {{"receive", "--pcap=empty.pcap", "--set=board.stream=2"}, "name the chain"},
      {{"receive", "--pcap=sent.pcap", "--idle-s=1"}, "--idle-s"},
      {{"receive", "tcspc", "--seed=2"}, "needs a scenario"},
      {{"receive", "tcspc", "--set=source.lifetime_ns=2"}, "no effect without a scenario"},
      {{"receive", "tcspc", "--listen=here"}, "IPv4"},
      {{"receive", "tcspc", "--port=65536"}, "--port"},
      {{"receive", "tcspc", "--cpus=0,,1"}, "--cpus"},
      {{"receive", "tcspc.toml", "--frames=1"}, "--frames"},
      {{"receive", "jungfrau", "--port=65535"}, "2 in a row"},
      {{"send"}, "either"},
      {{"send", "tcspc.toml", "--write=x.pcap", "--set=link.loss_percent=1"},
       "only in a simulation"},
      {{"send", "tcspc.toml", "--write=x.pcap", "--steps=3"}, "needs --ramp"},
      {{"send", "tcspc.toml", "--write=none/x.pcap"}, "--write"},
      {{"send", "--pcap=empty.pcap", "--ramp"}, "needs a scenario"},
      {{"send", "--pcap=empty.pcap"}, "no sound UDP datagram"}};
  for (const auto& [arguments, cause] : cases) EXPECT_THAT(daqloop(2, arguments), HasSubstr(cause));
}

}  // namespace
}  // namespace daqloop::test

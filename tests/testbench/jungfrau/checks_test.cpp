// Each of the loop's checks is shown sound data, and then a fault.
#include <gmock/gmock.h>

#include "daqloop/testbench/case.hpp"
#include "daqloop/testbench/jungfrau/buffer_watch.hpp"
#include "daqloop/testbench/jungfrau/chain.hpp"
#include "daqloop/testbench/jungfrau/examine_frames.hpp"
#include "daqloop/testbench/jungfrau/examine_images.hpp"
#include "daqloop/testbench/jungfrau/link_monitor.hpp"
#include "daqloop/testbench/loop/stations.hpp"
#include "support/checks.hpp"

namespace daqloop::testbench::jungfrau {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> failures(const std::vector<Check>& checks) {
  std::vector<std::string> names = test::failures(checks);
  for (std::string& name : names) name.resize(name.find(':'));
  return names;
}

struct Shown {
  FrameInfo frame{.number = 7, .bunch_id = 9, .caught = {std::bitset<kPackets>().set().reset(5)}};
  std::vector<std::uint16_t> words = std::vector<std::uint16_t>(kPixels, 1234);
  bool at_all = true;
};

// The link loses packet 5.
std::vector<std::string> framed(const std::function<void(Shown&)>& spoil) {
  Shown shown;
  FrameExaminer examiner;
  examiner.expect(shown.frame, shown.words);
  for (std::size_t packet = 0; packet < kPackets; ++packet) {
    if (packet != 5) examiner.pass(7, 0, packet);
  }
  std::fill_n(&shown.words[20 * kColumns], 4 * kColumns, kLostWord);
  spoil(shown);
  if (shown.at_all) examiner.examine(shown.frame, shown.words);
  Findings findings;
  examiner.conclude(findings);
  return failures(findings.checks);
}

TEST(JungfrauChecks, FramesMustBeTheSourcesWithNothingStale) {
  EXPECT_THAT(framed([](Shown&) {}), IsEmpty());
  EXPECT_THAT(framed([](Shown& s) { s.words.back() ^= 1; }), ElementsAre("image_words"));
  EXPECT_THAT(framed([](Shown& s) { s.words[23 * kColumns] = 1234; }), ElementsAre("image_words"));
  EXPECT_THAT(framed([](Shown& s) { s.frame.bunch_id = 8; }), ElementsAre("frames_flagged"));
  EXPECT_THAT(framed([](Shown& s) {
                s.frame.caught[0].set(5);
                s.words.assign(kPixels, 1234);
              }),
              ElementsAre("frames_flagged"));
  EXPECT_THAT(framed([](Shown& s) { s.frame.number = 8; }), testing::Contains("frames_flagged"));
  EXPECT_THAT(framed([](Shown& s) { s.at_all = false; }), testing::Contains("frames_flagged"));
}

struct Made {
  std::vector<std::int16_t> counts = std::vector<std::int16_t>(kPixels, 3);
  std::uint32_t saturated = 1;
  std::vector<float> pedestals = std::vector<float>(kPixels, 1000);
  bool at_all = true;
};

// 400 ADU make a photon. Most pixels have 3; row 1 has exactly 2.5, and pixel 0 is saturated.
std::vector<std::string> imaged(const std::function<void(Made&)>& spoil) {
  Setup setup{.processing = {.photon_energy_kev = 10, .tracking_frames = 2, .compress = false},
              .calibration = {{.mask = std::vector<std::uint8_t>(kPixels)}}};
  setup.calibration[0].gain_adu_per_kev.fill(std::vector<double>(kPixels, 40));
  setup.calibration[0].pedestal_adu.fill(std::vector<float>(kPixels, 1000));
  setup.calibration[0].noise_adu.fill(std::vector<float>(kPixels, 10));
  std::vector<std::uint16_t> words(kPixels, 2200);
  std::fill_n(&words[kColumns], kColumns, 2000);
  words[0] = 0xC000;
  words[1] = 1020;
  Made made;
  made.counts[0] = 32767;
  made.counts[1] = 0;
  made.pedestals[1] = 1010;
  spoil(made);

  ImageExaminer examiner(setup);
  examiner.see_frame(words);
  const FrameInfo frame;
  const Tile tile{
      {reinterpret_cast<const std::uint8_t*>(made.counts.data()), 2 * made.counts.size()},
      made.saturated};
  if (made.at_all) examiner.see_image({{&frame, 1}, {&tile, 1}});
  Findings findings;
  examiner.conclude({made.pedestals}, findings);
  return failures(findings.checks);
}

TEST(JungfrauChecks, CountsMayDifferOnlyAtAHalfAndNotAllOneWay) {
  EXPECT_THAT(imaged([](Made&) {}), IsEmpty());
  EXPECT_THAT(imaged([](Made& m) { m.counts[kColumns] = 2; }), IsEmpty());
  EXPECT_THAT(imaged([](Made& m) { m.counts[kColumns] = 1; }), ElementsAre("image_values"));
  EXPECT_THAT(imaged([](Made& m) { m.counts.back() = 2; }), ElementsAre("image_values"));
  EXPECT_THAT(imaged([](Made& m) { std::fill_n(&m.counts[kColumns], kColumns, 2); }),
              ElementsAre("counts_near_half"));
}

TEST(JungfrauChecks, MarkersTilesAndTrackedPedestalsAreExact) {
  EXPECT_THAT(imaged([](Made& m) { m.counts[0] = -32768; }), ElementsAre("image_values"));
  EXPECT_THAT(imaged([](Made& m) { m.counts[0] = 32766; }), testing::Contains("image_values"));
  EXPECT_THAT(imaged([](Made& m) { m.saturated = 0; }), ElementsAre("tiles"));
  EXPECT_THAT(imaged([](Made& m) { m.counts.pop_back(); }), testing::Contains("tiles"));
  EXPECT_THAT(imaged([](Made& m) { m.at_all = false; }), testing::Contains("tiles"));
  EXPECT_THAT(imaged([](Made& m) { m.pedestals[1] = 1000; }), ElementsAre("tracked_pedestals"));
}

TEST(JungfrauChecks, AWrongByteOnTheWireIsNamedByItsFieldOrPixel) {
  const auto detail = [](std::size_t wrong_byte, std::size_t size) {
    WireChecks checks;
    LinkMonitor link("link", {kBoardStation, kHostStation}, checks);
    link.expect({.packet = 70, .payload = Bytes(8240)}, 0);
    Bytes payload(size);
    payload[wrong_byte] = 1;
    EXPECT_FALSE(link.observe({reference::udp_frame(kBoardStation, kHostStation, payload)}));
    EXPECT_TRUE(checks.bytes.failed());
    return checks.bytes.check().detail;
  };
  EXPECT_THAT(detail(34, 8240), HasSubstr("byte 34 (row)"));
  EXPECT_THAT(detail(48 + 2048 + 11, 8240), HasSubstr("(row 281, column 5)"));
  EXPECT_THAT(detail(8240, 8242), HasSubstr("8242 bytes, expected 8240"));
}

// Ten groups come while the link stands still, in a buffer of 8 and a packetizer that takes one.
TEST(JungfrauChecks, DropsAndTheHighWaterMarkMustFitWhatIsUnsent) {
  BufferWatch buffer(8);
  for (std::uint64_t group = 0; group < 7; ++group) buffer.see_group({.kept_before = group}, 0);
  for (const std::uint64_t mark : {2, 3, 7, 8})
    EXPECT_EQ(buffer.high_water(mark).passed(), mark == 3 || mark == 7) << mark;
  for (std::uint64_t group = 7; group < 10; ++group)
    buffer.see_group({.kept_before = group, .dropped = group == 9}, 0);
  EXPECT_TRUE(buffer.high_water(8).passed());
  EXPECT_FALSE(buffer.high_water(7).passed());

  for (const std::size_t packet : {63, 64, 62}) buffer.see_datagram(packet, 100);
  buffer.see_datagram(65, 200);
  buffer.see_group({.kept_before = 9, .dropped = true}, 199);
  EXPECT_TRUE(buffer.drops().passed());
  buffer.see_group({.kept_before = 9, .dropped = true}, 200);
  EXPECT_FALSE(buffer.drops().passed());
}

// One frame on one link: 2 datagrams dropped, 1 lost, 1 corrupted, 1 late and 1 sent twice.
std::vector<std::string> audited(const std::function<void(DetectorLedger&)>& spoil,
                                 const std::map<std::string, Value>& settings = {}) {
  DetectorLedger ledger{
      .frames = 1,
      .produced = 128,
      .dropped_in_fpga = 2,
      .in_images = 123,
      .ports = {{.data = {.sent = 126, .lost = 1, .corrupted = 1, .duplicated = 1}}},
      .receiver = {.datagrams = 125,
                   .delivered = 123,
                   .duplicates = 1,
                   .late = 1,
                   .frames = 1,
                   .incomplete_frames = 1,
                   .ports = {{"port d0", 123, 5}}},
      .network_card = {.bad_fcs = 1}};
  spoil(ledger);
  Parameters parameters(scenario_parameters(chain()));
  parameters.set("check.allowed_loss_percent", 4.0, "test");
  parameters.set("check.allowed_incomplete_frames_percent", 100.0, "test");
  for (const auto& [name, value] : settings) parameters.set(name, value, "test");
  Findings findings;
  audit(ledger, parameters, findings);
  return failures(findings.checks);
}

TEST(JungfrauChecks, EachDatagramIsAccountedFor) {
  using L = DetectorLedger;
  const auto sound = [](L&) {};
  EXPECT_THAT(audited(sound), IsEmpty());
  EXPECT_THAT(audited([](L& l) { l.dropped_in_fpga = 0; }), ElementsAre("balance"));
  EXPECT_THAT(audited([](L& l) { l.receiver.duplicates = 0; }), ElementsAre("host_counters"));
  EXPECT_THAT(audited([](L& l) { l.receiver.restarts = 1; }), ElementsAre("host_counters"));
  EXPECT_THAT(audited([](L& l) { l.receiver.ports[0].missing = 4; }), ElementsAre("host_counters"));
  EXPECT_THAT(audited(sound, {{"check.allowed_loss_percent", 3.9}}), ElementsAre("loss"));
  EXPECT_THAT(audited(sound, {{"check.allowed_incomplete_frames_percent", 99.0}}),
              ElementsAre("incomplete_frames"));
  EXPECT_THAT(audited(sound, {{"check.require_faults", true}, {"link.reordering_percent", 1.0}}),
              ElementsAre("faults_happened"));
}

}  // namespace
}  // namespace daqloop::testbench::jungfrau

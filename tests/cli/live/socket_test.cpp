#include <arpa/inet.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include <set>
#include <thread>

#include "cli/live/live.hpp"
#include "daqloop/core/descriptor.hpp"

// Nothing here depends on speed: data go in lockstep, or fit a socket's default buffer.
namespace daqloop::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// A socket on a free port of loopback.
struct Socket {
  Socket() {
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(descriptor.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    getsockname(descriptor.get(), reinterpret_cast<sockaddr*>(&address), &size);
  }
  [[nodiscard]] std::string port() const { return std::to_string(ntohs(address.sin_port)); }

  /// Empty if none comes soon.
  std::string receive(sockaddr_in& from) const {
    pollfd request{.fd = descriptor.get(), .events = POLLIN};
    if (poll(&request, 1, 20) <= 0) return {};
    std::string payload(65536, '\0');
    socklen_t size = sizeof from;
    payload.resize(recvfrom(descriptor.get(), payload.data(), payload.size(), 0,
                            reinterpret_cast<sockaddr*>(&from), &size));
    return payload;
  }
  void send(const sockaddr_in& to, const std::string& payload) const {
    sendto(descriptor.get(), payload.data(), payload.size(), 0,
           reinterpret_cast<const sockaddr*>(&to), sizeof to);
  }

  Descriptor descriptor{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address = loopback(0);
};

/// Stands between the two commands, and loses what it is told to.
class Link {
 public:
  /// It gets each datagram that is no question, and how many steps of a ramp have begun.
  using Loses = std::function<bool(const std::string& payload, std::size_t step)>;

  Link(const std::string& receiver_port, Loses loses)
      : receiver_(loopback(static_cast<std::uint16_t>(std::stoi(receiver_port)))),
        loses_(std::move(loses)),
        thread_([this](const std::stop_token& stop) {
          while (!stop.stop_requested()) pass_one();
        }) {}
  [[nodiscard]] std::string port() const { return socket_.port(); }

 private:
  void pass_one() {
    sockaddr_in from{};
    const std::string payload = socket_.receive(from);
    const bool is_control = payload.starts_with("daqloop");
    if (payload.empty()) return;
    if (from.sin_port == receiver_.sin_port) {
      if (is_control) socket_.send(asker_, payload);
      return;
    }
    if (is_control) asker_ = from;
    if (is_control && payload[8] >= 3) step_starts_.insert(payload);
    if (is_control || !loses_(payload, step_starts_.size())) socket_.send(receiver_, payload);
  }

  Socket socket_;
  sockaddr_in receiver_;
  sockaddr_in asker_{};
  std::set<std::string> step_starts_;
  Loses loses_;
  std::jthread thread_;
};

class Loopback : public Live {
 protected:
  static constexpr const char* kPatient = "--idle-s=800";
  // 864 bytes in 16 datagrams.
  static inline const Command kFewFrames{"optical.toml", "--set=run.frames=4"};

  std::string send(const Command& arguments, const std::string& ports) const {
    return daqloop(0, join({"send", "--port", ports}, arguments));
  }
  std::string send_in_lockstep(const Command& arguments, const std::string& ports) const {
    return send(join(arguments, {"--lockstep", "--wait-s=800"}), ports);
  }
  [[nodiscard]] nlohmann::json sent() const {
    return nlohmann::json::parse(read("daqloop-sent/result.json"))["metrics"];
  }
};

TEST_F(Loopback, EachChainsScenarioArrivesAndPasses) {
  for (const std::string chain : {"tcspc", "digitizer", "optical", "jungfrau"}) {
    SCOPED_TRACE(chain);
    send_in_lockstep({chain + ".toml", "--seed=5"},
                     listen({chain + ".toml", "--seed=5", kPatient}));
    expect_receiver(0);
    EXPECT_THAT(read("log"), HasSubstr("Gbit/s"));
    EXPECT_EQ(metric("udp_datagrams"), sent()["datagrams_sent"]);

    // What it recorded can be played again, here to a receiver that knows no truth.
    std::filesystem::rename(folder_ / "daqloop-out/received.pcap", folder_ / "kept.pcap");
    send_in_lockstep({"--pcap=kept.pcap"}, listen(join({chain, kPatient}, settings_of(chain))));
    expect_receiver(0);
    EXPECT_EQ(metric("payload_bytes"), sent()["payload_bytes"]);
  }
}

TEST_F(Loopback, AWrongSeedFailsAndSoDoesALostLastFrame) {
  send_in_lockstep({"tcspc.toml"}, listen({"tcspc.toml", "--seed=2", kPatient}));
  expect_receiver(1);
  EXPECT_THAT(failed_checks(), ElementsAre(Key("board_bytes")));

  const Link link(listen({"tcspc", kPatient}),
                  [](const std::string& payload, std::size_t) { return payload[11] == 2; });
  send_in_lockstep({"tcspc.toml"}, link.port());
  expect_receiver(1);
  EXPECT_THAT(failed_checks(), ElementsAre(Key("loss")));
  EXPECT_EQ(metric("datagrams_lost"), 14);
}

TEST_F(Loopback, ItStopsWhenIdleAndNothingNeverPasses) {
  const std::string port = listen(join(kFewFrames, {"--idle-s=0.05"}));
  signal(SIGSTOP);  // So that no pause of the sender's counts.
  while (read_process_file("stat").find(") T ") == std::string::npos) std::this_thread::yield();
  send(kFewFrames, port);
  signal(SIGCONT);
  expect_receiver(0);
  EXPECT_EQ(metric("frames"), 4);

  daqloop(1, {"receive", "tcspc", "--port=0", "--wait-s=0.05"});
  EXPECT_THAT(failed_checks(), ElementsAre(Key("data_received")));
}

TEST_F(Loopback, CtrlCKeepsWhatCameAndEndsAreAcknowledged) {
  Capture capture = written("tcspc", {"--set=board.readings_per_frame=9000", "--set=run.frames=1"});
  const sockaddr_in receiver =
      loopback(static_cast<std::uint16_t>(std::stoi(listen({"tcspc", kPatient, "--record"}))));
  const Socket board;
  board.send(receiver, "a stray");
  for (const std::string& record : capture.records)
    board.send(receiver, record.substr(Capture::kPayload));
  std::string answer;
  for (sockaddr_in from{}; answer.empty();) answer = board.receive(from);
  capture.byte(3, 3) = 3;
  EXPECT_EQ(answer, capture.records[3].substr(Capture::kPayload));

  signal(SIGINT);
  expect_receiver(1);
  EXPECT_THAT(failed_checks(), Contains(Key("completed")));
  EXPECT_EQ(metric("items_delivered"), 9000);
  EXPECT_THAT(read("daqloop-out/data.h5"), HasSubstr("lifetime_ns"));
  EXPECT_THAT(read("daqloop-out/report.html"), HasSubstr("interrupted"));
  EXPECT_EQ(Capture(read("daqloop-out/received.pcap")).records.size(), 5U);
  EXPECT_EQ(metric("datagrams_malformed"), 1);
  EXPECT_THAT(failed_checks(), Contains(Key("malformed_datagrams")));
}

TEST_F(Loopback, ARunWithNoDataDisplacesNothing) {
  const Command receiver = join({"optical", "--record"}, settings_of("optical"));
  for (const char* seed : {"--seed=1", "--seed=2"}) {
    send_in_lockstep({"optical.toml", seed}, listen(join(receiver, {kPatient})));
    expect_receiver(0);
  }
  const auto files = [&] {
    std::vector<std::string> contents;
    for (const std::string name : {"received.pcap", "data.h5", "raw.npy"}) {
      for (const char* age : {"", ".previous"}) {
        contents.push_back(read("daqloop-out/" + name + age));
        EXPECT_FALSE(contents.back().empty()) << name << age;
      }
    }
    return contents;
  };
  const std::vector<std::string> earlier = files();
  for (const Command& subject : {receiver, Command{"tcspc.toml"}, Command{"jungfrau"}})
    daqloop(1, join({"receive", "--port=0", "--wait-s=0.01"}, subject));
  send_in_lockstep(kFewFrames, listen({"tcspc.toml", kPatient}));
  expect_receiver(1);
  EXPECT_TRUE(files() == earlier);
}

TEST_F(Loopback, ACaptureGoesOnlyWhereItIsToldAndNoFasterThanSet) {
  Capture capture = written("optical", {"--set=run.frames=4"});
  const Socket named;
  const Socket told;
  for (std::string& record : capture.records)
    std::memcpy(&record[Capture::kPayload - 6], &named.address.sin_port, 2);
  write("in.pcap", capture.text());
  send({"--pcap=in.pcap", "--rate-gbps=0.0001"}, told.port());
  sockaddr_in from{};
  for (const std::string& record : capture.records) {
    std::string payload;
    while (payload.empty()) payload = told.receive(from);
    EXPECT_EQ(payload, record.substr(Capture::kPayload));
  }
  EXPECT_EQ(named.receive(from), "");
  EXPECT_LE(sent()["payload_gbps"], 0.0001 * 1.001);

  EXPECT_THAT(
      daqloop(3, {"send", "--pcap=in.pcap", "--lockstep", "--wait-s=0.05", "--port", told.port()}),
      HasSubstr("no answer"));
  EXPECT_THAT(daqloop(3, {"receive", "tcspc", "--port", told.port()}), HasSubstr("cannot listen"));
}

TEST_F(Loopback, ARampReportsTheLastStepBeforeALoss) {
  // Steps of 500, 1000, 1500 and 2000 bytes, through a scenario of 864.
  const Command ramp = join(
      kFewFrames, {"--ramp", "--rate-gbps=0.004", "--steps=4", "--step-s=0.004", "--wait-s=800"});
  for (const std::size_t lossy_step : {1, 3, 5}) {
    SCOPED_TRACE(lossy_step);
    const Link link(listen(join(kFewFrames, {kPatient})),
                    [=, has_lost = false](const std::string&, std::size_t step) mutable {
                      return step == lossy_step && !std::exchange(has_lost, true);
                    });
    const std::string output = send(ramp, link.port());
    expect_receiver(lossy_step == 1 ? 1 : 0);
    EXPECT_EQ(output.find("Step 4") != std::string::npos, lossy_step == 5) << output;
    EXPECT_EQ(metric("first_loss_gbps").is_null(), lossy_step == 5);
    if (lossy_step == 1) {
      EXPECT_THAT(failed_checks(), ElementsAre(Key("ramp")));
      EXPECT_TRUE(metric("highest_lossless_gbps").is_null());
      continue;
    }
    EXPECT_GT(metric("highest_lossless_gbps"), 0);
    EXPECT_LE(metric("highest_lossless_gbps"), 0.001001 * static_cast<double>(lossy_step - 1));
  }
}

TEST_F(Loopback, EachChainsKernelsTakeARamp) {
  for (const std::string chain : {"tcspc", "digitizer", "jungfrau"}) {
    send({chain + ".toml", "--ramp", "--rate-gbps=0.04", "--steps=12", "--step-s=0.01",
          "--wait-s=800"},
         listen({chain, kPatient}));
    expect_receiver(0);
    EXPECT_TRUE(metric("first_loss_gbps").is_null()) << chain;
  }
}

TEST_F(Loopback, ThreadsArePinned) {
  const std::string cpu = std::to_string(sched_getcpu());
  listen({"tcspc", "--cpus", cpu});
  EXPECT_THAT(read_process_file("status"), HasSubstr("Cpus_allowed_list:\t" + cpu + "\n"));
  EXPECT_THAT(daqloop(3, {"receive", "tcspc", "--port=0", "--cpus=1023"}),
              HasSubstr("no CPU 1023"));
}

TEST_F(Loopback, TheReceivingThreadGetsTheFirstCpuToItself) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && cpus.size() < 2; --cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  if (cpus.size() < 2) GTEST_SKIP() << "only one CPU";
  send(kFewFrames,
       listen(join(kFewFrames, {kPatient, fmt::format("--cpus={},{}", cpus[0], cpus[1])})));
  await("4 frames");
  EXPECT_THAT(read_process_file("status"),
              HasSubstr(fmt::format("Cpus_allowed_list:\t{}\n", cpus[0])));
}

}  // namespace
}  // namespace daqloop::test

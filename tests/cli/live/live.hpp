#pragma once
#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <future>

#include "cli/program.hpp"

namespace daqloop::test {

/// A file of `send --write`, to be damaged. Its packets have no UDP checksum.
struct Capture {
  static constexpr std::size_t kPayload = 16 + 20 + 8;  // In a record.

  explicit Capture(const std::string& file) : header(file.substr(0, 24)) {
    for (std::size_t at = header.size(); at < file.size(); at += records.back().size()) {
      std::uint32_t packet_bytes = 0;
      std::memcpy(&packet_bytes, &file[at + 8], sizeof packet_bytes);
      records.push_back(file.substr(at, 16 + packet_bytes));
    }
  }
  [[nodiscard]] std::string text() const {
    return header + fmt::format("{}", fmt::join(records, ""));
  }
  char& byte(std::size_t datagram, std::size_t offset) {
    return records.at(datagram).at(kPayload + offset);
  }
  void lose(std::ptrdiff_t first, std::ptrdiff_t count = 1) {
    records.erase(records.begin() + first, records.begin() + first + count);
  }

  std::string header;
  std::vector<std::string> records;
};

/// Has a small scenario of each chain, as CHAIN.toml, and can run a receiver beside the test.
class Live : public Program {
 protected:
  Live() {
    write("tcspc.toml", kSmall);  // Three frames of 13 datagrams and an end.
    write("digitizer.toml", R"(chain = "digitizer"
run.samples = 200_000
board = { datagram_bytes = 2000, datagrams_per_frame = 4 }
check.physics = false
)");
    write("optical.toml", R"(chain = "optical"
run.frames = 600
source = { rows = 12, columns = 10 }
board.pixels_per_datagram = 50
check.physics = false
)");
    write("jungfrau.toml", R"(chain = "jungfrau"
run.frames = 2
darks.frames = 0
output.unit = "adc"
)");
  }
  ~Live() override {
    if (receiver_.valid() && !has_ended()) signal(SIGKILL);
  }

  static Command join(Command first, const Command& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  /// What `receive CHAIN` must be told of the scenario's board.
  static Command settings_of(const std::string& chain) {
    return chain == "optical" ? Command{"--set=source.rows=12", "--set=source.columns=10"}
                              : Command{};
  }

  Capture written(const std::string& chain, const Command& more = {}) const {
    daqloop(0, join({"send", chain + ".toml", "--write", "sent.pcap"}, more));
    return Capture(read("sent.pcap"));
  }

  /// Returns the failed checks.
  auto receive(int status, const Capture& capture, const Command& arguments) const {
    write("in.pcap", capture.text());
    daqloop(status, join({"receive", "--pcap", "in.pcap"}, arguments));
    return failed_checks();
  }

  [[nodiscard]] nlohmann::json metric(const std::string& name) const {
    return result()["metrics"][name];
  }

  /// Starts `receive` on free ports of loopback, and returns them once it listens.
  std::string listen(const Command& arguments) {
    write("log", "");
    const Command command = join({"sh", "-c", R"(echo $$ >pid; exec "$@" >>log 2>&1)", "sh",
                                  program(), "receive", "--port=0", "--wait-s=800"},
                                 arguments);
    receiver_ =
        std::async(std::launch::async, [=, this] { return run_command(command, folder_).status; });
    const std::string start = "Listening on 127.0.0.1 port ";
    const std::string log = await(start);
    const std::size_t at = std::min(log.find(start), log.size()) + start.size();
    return log.substr(at, log.find(' ', at) - at);
  }

  /// Returns the receiver's output once it holds `text`, or the receiver has ended.
  std::string await(const std::string& text) const {
    while (!has_ended() && read("log").find(text) == std::string::npos) {
    }
    return read("log");
  }

  [[nodiscard]] std::string read_process_file(const char* name) const {
    std::string text;
    std::getline(std::ifstream(fmt::format("/proc/{}/{}", std::stoi(read("pid")), name)), text,
                 '\0');
    return text;
  }
  void signal(int number) const { kill(std::stoi(read("pid")), number); }
  void expect_receiver(int status) { EXPECT_EQ(receiver_.get(), status) << read("log"); }

 private:
  [[nodiscard]] bool has_ended() const {
    return receiver_.wait_for(std::chrono::milliseconds(10)) == std::future_status::ready;
  }

  std::future<int> receiver_;
};

}  // namespace daqloop::test

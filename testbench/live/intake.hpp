#pragma once
#include <map>
#include <set>
#include <tuple>

#include "daqloop/formats/datagram_file.hpp"
#include "daqloop/host/socket_transport.hpp"
#include "daqloop/testbench/live/control.hpp"
#include "daqloop/testbench/live/live_chain.hpp"

namespace daqloop::testbench {

/// The datagrams of sockets or of a capture. It is opened after the station that reads it has been
/// made, since that takes time and decides the number of ports.
class Intake : public host::Transport {
 public:
  struct Question {
    Control control;
    std::size_t index;  ///< For reply(), before the next receive().
  };

  /// Returns the ports.
  std::vector<std::uint16_t> listen(const std::vector<host::Endpoint>& endpoints,
                                    const Station& station);
  /// `station` tells ours from other traffic; without one, nothing is.
  void read(const std::filesystem::path& file, std::vector<std::uint16_t> ports,
            const Station* station);
  /// What comes from the sockets also goes to this file. It appears only if it is kept.
  void record(const std::filesystem::path& file) { recording_.emplace(file); }
  void end_recording(bool keep);

  Batch receive(std::span<host::Landing> landings, std::chrono::milliseconds timeout) override;
  void reply(std::size_t index, ByteView payload) override;
  [[nodiscard]] std::uint64_t overflows() const override;

  /// Those of the last batch, where they stand as empty datagrams.
  [[nodiscard]] const std::vector<Question>& questions() const { return questions_; }
  /// These two leave questions out, and of a capture all that is not ours.
  [[nodiscard]] std::uint64_t datagrams() const { return datagrams_; }
  [[nodiscard]] std::uint64_t payload_bytes() const { return payload_bytes_; }
  /// Those that are not of the wire format; in a capture, only in a flow that has some of ours.
  [[nodiscard]] std::uint64_t malformed() const;

  /// Adds the counts and the rate, and for a capture the check that ours are undamaged.
  void conclude(double allowed_loss_percent, Findings& findings) const;

 private:
  using FlowName = std::tuple<Bytes, std::uint16_t, std::uint16_t>;  // Addresses and ports.
  struct Flow {
    bool is_ours = false;
    std::uint64_t malformed = 0;
  };

  Batch receive_live(std::span<host::Landing> landings, std::chrono::milliseconds timeout);
  Batch receive_captured(std::span<host::Landing> landings);
  void count(std::size_t size_bytes, std::uint64_t time_ns);
  void conclude_capture(double allowed_loss_percent, Findings& findings) const;

  std::optional<host::SocketTransport> sockets_;
  std::optional<formats::DatagramWriter> recording_;
  std::vector<Question> questions_;
  std::optional<formats::DatagramReader> capture_;
  const Station* station_ = nullptr;
  std::set<std::uint16_t> our_ports_;
  std::map<FlowName, Flow> flows_;
  std::uint64_t malformed_on_sockets_ = 0;
  std::uint64_t datagrams_ = 0;
  std::uint64_t payload_bytes_ = 0;
  std::uint64_t first_ns_ = 0;
  std::uint64_t last_ns_ = 0;
  std::uint64_t bytes_at_first_ = 0;  // They came before the time that the rate is taken over.
};

}  // namespace daqloop::testbench

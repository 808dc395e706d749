#pragma once
#include <vector>

#include "daqloop/host/assembler.hpp"
#include "daqloop/host/transport.hpp"

namespace daqloop::host {

struct ReceiverSettings {
  HeaderLayout layout;
  std::uint64_t stream = 0;
  AssemblySettings assembly;
  std::size_t batch_datagrams = 32;
};

/// Turns a transport's datagrams into frames, and acknowledges their ends. One thread only.
///
/// Each batch is aimed at the places in the open frame where its bodies belong if they come in
/// order, so that most datagrams are received straight into the sink's memory.
class Receiver {
 public:
  /// The transport and the sink must outlive it.
  Receiver(ReceiverSettings settings, Transport& transport, FrameSink& sink);

  /// Takes one batch, and closes the frames that are due at `now`.
  Transport::Batch poll(Time now, std::chrono::milliseconds timeout);
  /// Closes every frame, complete or not.
  void finish() { assembler_.finish(); }

  [[nodiscard]] ReceiverCounters counters() const;

 private:
  [[nodiscard]] MutableBytes staging(std::size_t index);
  void aim_landings();
  void move_to_staging(std::size_t first, std::size_t count);
  [[nodiscard]] bool take_in_place(const Landing& landing, Time now);
  void take_from_staging(std::size_t index, Time now);

  ReceiverSettings settings_;
  Transport& transport_;
  Assembler assembler_;
  ReceiverCounters counters_;
  Bytes staging_;
  std::vector<Landing> landings_;
  std::size_t usual_body_bytes_ = 0;
};

}  // namespace daqloop::host

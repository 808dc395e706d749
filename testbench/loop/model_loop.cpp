#include "daqloop/testbench/loop/model_loop.hpp"

#include "daqloop/testbench/loop/expectation.hpp"

namespace daqloop::testbench {

void run_model_loop(Bench& bench, FrameBook& frames, HostEnd& host, LinkLedger& sent) {
  constexpr std::size_t kQuantumCycles = 4096;
  const std::size_t cycle_bytes = bench.source->cycle_bytes();
  const auto send = [&](const std::vector<Bytes>& payloads) {
    for (const Bytes& bytes : payloads) {
      const reference::Payload payload = bench.model->read(bytes).value();
      (payload.is_end ? sent.ends : sent.data).add({});
      sent.items.add({}, payload.items);
      if (payload.is_end) ++sent.frames;
      host.put_payload(bytes);
    }
  };

  Expectation expectation(*bench.model, cycle_bytes, frames);
  Bytes stimulus(kQuantumCycles * cycle_bytes);
  std::uint64_t now_ps = 0;
  while (const std::size_t cycles = bench.source->fill(stimulus)) {
    send(expectation.play(ByteView(stimulus).first(cycles * cycle_bytes)));
    host.advance_to(now_ps += cycles * bench.board.stimulus_period_ps);
  }
  send(expectation.stop());
}

}  // namespace daqloop::testbench

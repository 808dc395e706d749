#pragma once
#include <tlm_utils/simple_target_socket.h>

#include <map>
#include <systemc>
#include <tlm>
#include <vector>

#include "daqloop/core/bytes.hpp"

// The platform is loosely timed: an Ethernet frame is one TLM-2.0 write, whose annotated delay
// says when it happens, so the board never waits on the kernel inside a frame.
namespace daqloop::sim::platform {

inline std::uint64_t picoseconds(const sc_core::sc_time& delay = sc_core::SC_ZERO_TIME) {
  return (sc_core::sc_time_stamp() + delay).value();  // SystemC's default resolution.
}

inline sc_core::sc_time delay_until(std::uint64_t time_ps) {
  return sc_core::sc_time::from_value(time_ps - picoseconds());
}

/// When a frame's first byte was offered. The annotated delay is that of its last.
struct FirstByte : tlm::tlm_extension<FirstByte> {
  explicit FirstByte(std::uint64_t first_ps) : time_ps(first_ps) {}
  [[nodiscard]] tlm::tlm_extension_base* clone() const override { return new FirstByte(time_ps); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    time_ps = static_cast<const FirstByte&>(other).time_ps;
  }
  std::uint64_t time_ps;
};

inline MutableBytes frame_of(const tlm::tlm_generic_payload& transaction) {
  return {transaction.get_data_ptr(), transaction.get_data_length()};
}

/// Returns when the target can take the next frame.
inline std::uint64_t send_frame(tlm::tlm_initiator_socket<>& socket, MutableBytes frame,
                                std::uint64_t first_ps, std::uint64_t last_ps) {
  tlm::tlm_generic_payload transaction;
  transaction.set_write();
  transaction.set_data_ptr(frame.data());
  transaction.set_data_length(static_cast<unsigned>(frame.size()));
  transaction.set_streaming_width(static_cast<unsigned>(frame.size()));
  transaction.set_extension(new FirstByte(first_ps));  // The transaction frees it.
  sc_core::sc_time delay = delay_until(last_ps);
  socket->b_transport(transaction, delay);
  return picoseconds(delay);
}

/// Frames that have been announced, in the order in which they arrive.
class Inbox : public sc_core::sc_module {
 public:
  using Arrival = std::pair<std::uint64_t, Bytes>;

  tlm_utils::simple_target_socket<Inbox> in{"in"};

  explicit Inbox(const sc_core::sc_module_name& name) : sc_module(name) {
    in.register_b_transport(this, &Inbox::put);
  }

  std::vector<Arrival> take_until(std::uint64_t time_ps) {
    std::vector<Arrival> arrivals;
    while (!frames_.empty() && frames_.begin()->first <= time_ps) {
      auto node = frames_.extract(frames_.begin());
      arrivals.emplace_back(node.key(), std::move(node.mapped()));
    }
    return arrivals;
  }
  [[nodiscard]] bool empty() const { return frames_.empty(); }

 private:
  void put(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    const MutableBytes frame = frame_of(transaction);
    frames_.emplace(picoseconds(delay), Bytes(frame.begin(), frame.end()));
    transaction.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  std::multimap<std::uint64_t, Bytes> frames_;
};

}  // namespace daqloop::sim::platform

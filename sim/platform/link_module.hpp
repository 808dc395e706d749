#pragma once
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <utility>

#include "daqloop/sim/messages.hpp"
#include "daqloop/sim/platform/transaction.hpp"

namespace daqloop::sim::platform {

/// One direction of the link. The delay that it returns is its back-pressure.
class LinkModule : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<LinkModule> in{"in"};
  tlm_utils::simple_initiator_socket<LinkModule> out{"out"};

  LinkModule(const sc_core::sc_module_name& name, const PlatformSetup& setup, std::uint32_t link)
      : sc_module(name), wire_(setup.links.at(link), setup.seed, basename()), link_(link) {
    in.register_b_transport(this, &LinkModule::carry);
  }

  /// Every frame that entered since the last call.
  std::vector<Departure> take_log() { return std::exchange(log_, {}); }
  [[nodiscard]] bool busy() const { return picoseconds() < free_ps_; }

 private:
  void carry(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    const MutableBytes frame = frame_of(transaction);
    Bytes original(frame.begin(), frame.end());
    const Wire::Crossing crossing =
        wire_.carry(frame, transaction.get_extension<FirstByte>()->time_ps, picoseconds(delay));
    for (const std::uint64_t time_ps : crossing.arrivals_ps)
      send_frame(out, frame, time_ps, time_ps);
    log_.push_back({std::move(original), crossing.start_ps, crossing.end_ps, crossing.free_ps,
                    crossing.fate, link_});
    free_ps_ = crossing.free_ps;
    delay = delay_until(free_ps_);
    transaction.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  Wire wire_;
  std::uint32_t link_;
  std::vector<Departure> log_;
  std::uint64_t free_ps_ = 0;
};

}  // namespace daqloop::sim::platform

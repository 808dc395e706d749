#pragma once
#include <cstdio>
#include <deque>
#include <optional>
#include <vector>

#include "daqloop/core/random.hpp"
#include "daqloop/sim/board/abi.h"
#include "daqloop/sim/board/driver/pins.hpp"

namespace daqloop::driver {

/// Makes the queued register accesses, one at a time. Address, data and the readiness for the
/// response each come after a random delay, as the protocol allows.
class AxilMaster {
 public:
  static constexpr unsigned kTimeoutCycles = 10'000;
  static constexpr std::uint32_t kAddressMask = 0xFFF;

  explicit AxilMaster(std::uint64_t seed) : random_(seed, "board register delays") { restart(); }

  void queue(const DaqloopRegisterAccess& access) { accesses_.push_back(access); }

  void drive(Vboard& top) const {
    if (accesses_.empty()) {
      rest(top);
      return;
    }
    const DaqloopRegisterAccess& access = accesses_.front();
    const bool is_write = access.is_write != 0;
    const bool address = !address_taken_ && cycle_ >= address_delay_;
    const bool data = is_write && !data_taken_ && cycle_ >= data_delay_;
    top.s_axil_awvalid_i = is_write && address;
    top.s_axil_arvalid_i = !is_write && address;
    top.s_axil_wvalid_i = data;
    top.s_axil_awaddr_i = (is_write && address ? access.address : noise_) & kAddressMask;
    top.s_axil_araddr_i = (!is_write && address ? access.address : noise_) & kAddressMask;
    top.s_axil_wdata_i = data ? access.value : noise_;
    top.s_axil_wstrb_i = 0xF;
    // The other channel's is random, or a slave could wait for the wrong one.
    const bool is_ready = cycle_ >= ready_delay_;
    const bool other = (noise_ >> cycle_ % 32 & 1) != 0;
    top.s_axil_bready_i = is_write ? is_ready : other;
    top.s_axil_rready_i = is_write ? other : is_ready;
  }

  void sample(const Vboard& top, std::vector<DaqloopRegisterAccess>& replies) {
    if (accesses_.empty()) {
      if ((top.s_axil_bvalid_o | top.s_axil_rvalid_o) != 0) fail("a response without a request");
      return;
    }
    DaqloopRegisterAccess access = accesses_.front();
    if (access.address > kAddressMask) fail("the address has more than 12 bits");
    const std::optional<Response> response = response_to(access, top);
    if (offered_ && response != offered_) fail("the response changed while stalled");
    offered_ = response;

    address_taken_ |= (top.s_axil_awvalid_i & top.s_axil_awready_o) != 0 ||
                      (top.s_axil_arvalid_i & top.s_axil_arready_o) != 0;
    data_taken_ |= (top.s_axil_wvalid_i & top.s_axil_wready_o) != 0;
    if (response && cycle_ >= ready_delay_) {
      access.value = response->value;
      access.refused = response->code != 0;
      replies.push_back(access);
      accesses_.pop_front();
      restart();
    } else if (++cycle_ > kTimeoutCycles) {
      fail("no response in 10000 cycles");
    }
  }

  /// The access under way, if any, begins anew.
  void restart() {
    address_delay_ = random_.below(3);
    data_delay_ = random_.below(3);
    ready_delay_ = random_.below(8);
    noise_ = static_cast<std::uint32_t>(random_.bits());
    cycle_ = 0;
    address_taken_ = data_taken_ = false;
    offered_.reset();
  }

  static void rest(Vboard& top) {
    top.s_axil_awvalid_i = top.s_axil_wvalid_i = top.s_axil_arvalid_i = 0;
    top.s_axil_bready_i = top.s_axil_rready_i = 0;
  }

 private:
  struct Response {
    std::uint32_t value;
    std::uint8_t code;
    bool operator==(const Response&) const = default;
  };

  [[nodiscard]] std::optional<Response> response_to(const DaqloopRegisterAccess& access,
                                                    const Vboard& top) const {
    if (top.s_axil_bvalid_o != 0 && !(access.is_write != 0 && address_taken_ && data_taken_)) {
      fail("a write response without a whole request");
    }
    if (top.s_axil_rvalid_o != 0 && !(access.is_write == 0 && address_taken_)) {
      fail("a read response without a request");
    }
    if (top.s_axil_bvalid_o != 0) return Response{access.value, top.s_axil_bresp_o};
    if (top.s_axil_rvalid_o != 0) return Response{top.s_axil_rdata_o, top.s_axil_rresp_o};
    return std::nullopt;
  }

  [[noreturn, gnu::cold]] void fail(const char* rule) const {
    char place[32] = "s_axil";
    if (!accesses_.empty()) {
      std::snprintf(place, sizeof place, "s_axil at 0x%03X", accesses_.front().address);
    }
    throw Fault{std::string(place) + ": " + rule};
  }

  Random random_;
  std::deque<DaqloopRegisterAccess> accesses_;
  std::uint64_t cycle_ = 0;  ///< Since this access began.
  std::uint64_t address_delay_ = 0, data_delay_ = 0, ready_delay_ = 0;
  std::uint32_t noise_ = 0;
  bool address_taken_ = false, data_taken_ = false;
  std::optional<Response> offered_;
};

}  // namespace daqloop::driver

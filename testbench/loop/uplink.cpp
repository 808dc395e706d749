#include "daqloop/testbench/loop/uplink.hpp"

#include "daqloop/testbench/loop/stations.hpp"

namespace daqloop::testbench {
namespace {

using reference::Defect;
using Role = HostFrame::Role;

struct Draft {
  const host::HeaderLayout& layout;
  reference::Station from;
  reference::Station to;
  Bytes payload;
  Defect defect = Defect::none;
  bool is_arp = false;

  void flip(const host::Field& field) { payload[field.offset_bytes] ^= 0x40; }
};

struct Flaw {
  const char* name;
  Role role;
  void (*apply)(Draft&);
};

// clang-format off
constexpr Flaw kAllFlaws[] = {
    {"a wrong magic number", Role::ignored, [](Draft& d) { d.flip(d.layout.constants.front().field); }},
    {"a wrong version", Role::ignored, [](Draft& d) { d.flip(d.layout.constants.back().field); }},
    {"a wrong type", Role::ignored, [](Draft& d) { d.flip(d.layout.type); }},
    {"another stream", Role::ignored, [](Draft& d) { d.flip(d.layout.stream); }},
    {"a distant frame number", Role::ignored, [](Draft& d) { d.flip(d.layout.frame); }},
    {"a byte too few", Role::ignored, [](Draft& d) { d.payload.pop_back(); }},
    {"a byte too many", Role::ignored, [](Draft& d) { d.payload.push_back(0); }},
    {"no payload", Role::dropped, [](Draft& d) { d.payload.clear(); }},
    {"another destination MAC", Role::dropped, [](Draft& d) { d.to.mac ^= 0x10; }},
    {"another destination IP", Role::dropped, [](Draft& d) { d.to.ip ^= 0x10; }},
    {"another destination port", Role::dropped, [](Draft& d) { d.to.port ^= 0x10; }},
    {"another source IP", Role::dropped, [](Draft& d) { d.from.ip ^= 0x10; }},
    {"a wrong IP checksum", Role::dropped, [](Draft& d) { d.defect = Defect::ip_checksum; }},
    {"a wrong UDP checksum", Role::dropped, [](Draft& d) { d.defect = Defect::udp_checksum; }},
    {"the flag of a fragment", Role::dropped, [](Draft& d) { d.defect = Defect::fragment; }},
    {"an ARP request for another IP", Role::dropped, [](Draft& d) { d.to.ip ^= 0x10, d.is_arp = true; }},
};
// clang-format on

}  // namespace

const std::size_t Uplink::kFlaws = std::size(kAllFlaws);

HostFrame Uplink::answer(ByteView acknowledgement) {
  HostFrame sent{.frame = static_cast<std::uint32_t>(layout_.read(layout_.frame, acknowledgement))};
  Draft draft{layout_, kHostStation, board_, {acknowledgement.begin(), acknowledgement.end()}};
  if (impostors_per_end_ > 0 && impostors_by_frame_[sent.frame]++ < impostors_per_end_) {
    const Flaw& flaw = kAllFlaws[impostors_++ % kFlaws];
    flaw.apply(draft);
    sent.role = flaw.role;
    sent.flaw = flaw.name;
  }
  sent.bytes = draft.is_arp
                   ? reference::arp_request(draft.from, draft.to.ip)
                   : reference::udp_frame(draft.from, draft.to, draft.payload, draft.defect);
  return sent;
}

HostFrame Uplink::arp_request() const {
  return {Role::arp_request, reference::arp_request(kHostStation, board_.ip)};
}

}  // namespace daqloop::testbench

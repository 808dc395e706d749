#include "daqloop/testbench/foreign/declaration.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <utility>

#include "daqloop/host/framed_header.hpp"
#include "daqloop/testbench/loop/parameters.hpp"
#include "daqloop/testbench/loop/registers.hpp"

namespace daqloop::testbench::foreign {
namespace {

// Where the shell has the core's registers.
constexpr std::uint32_t kCoreBase = 0x400;
constexpr std::uint32_t kCoreBytes = 0x800;
constexpr std::size_t kLongestCoreRecordBytes = 64;
constexpr std::int64_t kShellPayloadBytes = 8216;  // Its default.

std::uint64_t mac_of(const Parameters& parameters, const char* key) {
  std::string digits = parameters.text(key);
  bool is_sound = digits.size() == 17;
  for (std::size_t at = 2; is_sound && at < digits.size(); at += 2) {
    is_sound = digits[at] == ':' || digits[at] == '-';
    digits.erase(at, 1);
  }
  if (!is_sound || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
    throw parameters.error(key, "must be a MAC address such as 02:00:00:00:00:01");
  return std::stoull(digits, nullptr, 16);
}

LinkEnds ends_of(const Parameters& parameters) {
  in_addr host_ip{};
  if (inet_pton(AF_INET, parameters.text("foreign.host_ip").c_str(), &host_ip) != 1)
    throw parameters.error("foreign.host_ip", "must be an IPv4 address such as 192.0.2.241");
  return {{mac_of(parameters, "foreign.board_mac"), board_station(parameters).ip,
           parameters.integer_as<std::uint16_t>("foreign.board_port")},
          {mac_of(parameters, "foreign.host_mac"), ntohl(host_ip.s_addr),
           parameters.integer_as<std::uint16_t>("foreign.host_port")}};
}

// In the order of our own registers.
std::array<std::uint32_t, 4> words_of(const reference::Station& station) {
  return {static_cast<std::uint32_t>(station.mac >> 32), static_cast<std::uint32_t>(station.mac),
          station.ip, station.port};
}

std::map<std::string, std::uint32_t> names_of(const LinkEnds& ends) {
  std::map<std::string, std::uint32_t> names;
  for (const auto& [end, station] : {std::pair{"board", ends.board}, {"host", ends.host}}) {
    std::size_t word = 0;
    for (const char* part : {"mac_high", "mac_low", "ip", "port"})
      names[fmt::format("{}_{}", end, part)] = words_of(station).at(word++);
  }
  return names;
}

Layout layout_of(const Parameters& parameters, const std::string& section) {
  const std::string size_key = section + ".bytes";
  Layout layout{{size_key, parameters.integer_as<std::size_t>(size_key),
                 parameters.text("foreign.byte_order") == "big"}};
  if (layout.bytes == 0) throw parameters.error(size_key, "a foreign board must declare this size");
  layout.constants = read_conditions(parameters, section + ".constants", layout);
  layout.select = read_conditions(parameters, section + ".select", layout);
  return layout;
}

void declare_own_packetizer(const Parameters& parameters, Declaration& board) {
  board.has_udp_checksum = parameters.flag("foreign.udp_checksum");
  board.answers_arp = parameters.flag("foreign.answers_arp");
  board.header = layout_of(parameters, "foreign.header");
  if (board.header.bytes + board.record.bytes > kLongestPayloadBytes)
    throw parameters.error("foreign.record.bytes", "does not fit into a datagram, with the header");
  if (parameters.text("foreign.header.sequence").empty()) {
    throw parameters.error("foreign.header.sequence",
                           "must be declared: without it no host can count losses and duplicates");
  }
  board.sequence = read_bits(parameters, "foreign.header.sequence", board.header);
  if (board.sequence.bits < 4)
    throw parameters.error("foreign.header.sequence", "must have 4 bits or more");
  board.record_count = read_field(parameters, "foreign.header.records", board.header);
  board.length = read_field(parameters, "foreign.header.length", board.header);
  if (!board.record_count.is_declared())
    parameters.refuse({"foreign.header.padded"}, "needs foreign.header.records");
  board.is_padded = parameters.flag("foreign.header.padded");
  board.sent = read_counter(parameters, "foreign.counters.sent");
  board.datagrams = read_counter(parameters, "foreign.counters.datagrams");
  board.dropped = read_counter(parameters, "foreign.counters.dropped");
  if (board.dropped.empty())
    parameters.refuse({"check.require_overflow"}, "needs foreign.counters.dropped");
  board.counts_all_types = parameters.flag("foreign.counters.all_types");
  if (board.record.select.empty())
    parameters.refuse({"foreign.counters.all_types"}, "needs foreign.record.select");
}

// As in docs/records-board.md.
void declare_borrowed_packetizer(const Parameters& parameters, Declaration& board) {
  if (board.record.bytes > kLongestCoreRecordBytes) {
    throw parameters.error("foreign.record.bytes",
                           fmt::format("{} takes up to {}", kShell, kLongestCoreRecordBytes));
  }
  if (board.recipe.parameters.contains("StimulusBits") ||
      !board.recipe.parameters.emplace("RecordBytes", board.record.bytes).second) {
    throw parameters.error("foreign.parameters",
                           "StimulusBits and RecordBytes follow from the scenario");
  }
  const auto set = board.recipe.parameters.find("MaxPayloadBytes");
  const std::int64_t most_bytes =
      set == board.recipe.parameters.end() ? kShellPayloadBytes : set->second;
  const host::HeaderLayout ours = host::framed_header(kShellMagic, board.record.bytes);
  if (std::cmp_greater(
          ours.size_bytes + parameters.integer("foreign.records_per_datagram") * board.record.bytes,
          most_bytes)) {
    throw parameters.error(
        "foreign.records_per_datagram",
        fmt::format("with the header, they are over the MaxPayloadBytes of {}", most_bytes));
  }

  const auto on_board = [&](const char* key, std::size_t address) {
    if (address >= kCoreBytes)
      throw parameters.error(key,
                             fmt::format("{}'s registers end before {:#x}", kCore, kCoreBytes));
    return static_cast<std::uint32_t>(kCoreBase + address);
  };
  for (const auto& [key, steps] :
       {std::pair{"foreign.start", &board.start}, {"foreign.stop", &board.stop}}) {
    for (Step& step : *steps) step.address = on_board(key, step.address);
  }
  for (Term& term : board.produced) term.first = on_board("foreign.counters.produced", term.first);

  const auto place = [](const host::Field& field) {
    return Term{.first = field.offset_bytes,
                .bytes = field.width_bytes,
                .bits = static_cast<unsigned>(8 * field.width_bytes)};
  };
  board.header.bytes = ours.size_bytes;
  for (const auto& [field, value] : ours.constants)
    board.header.constants.push_back({place(field), value, "the magic number and the version"});
  board.header.select = {{place(ours.type), ours.data_type, "the type"}};
  board.sequence = place(ours.sequence);
  board.sent = {{.first = registers::kItemsSent, .bits = 32}};
  board.dropped = {{.first = registers::kItemsDropped, .bits = 32}};
  board.counts_all_types = true;
  board.answers_arp = true;
}

}  // namespace

bool Layout::is_selected(ByteView data) const {
  return std::ranges::all_of(select, [&](const Condition& each) { return each.holds(data); });
}

Declaration declaration_of(const Parameters& parameters) {
  Declaration board{.recipe = recipe_of(parameters),
                    .borrows_packetizer = parameters.text("foreign.top") == kShell,
                    .ends = ends_of(parameters)};
  const std::map<std::string, std::uint32_t> names = names_of(board.ends);
  board.start = read_steps(parameters, "foreign.start", names);
  board.stop = read_steps(parameters, "foreign.stop", names);
  board.record = layout_of(parameters, "foreign.record");
  board.produced = read_counter(parameters, "foreign.counters.produced");
  board.borrows_packetizer ? declare_borrowed_packetizer(parameters, board)
                           : declare_own_packetizer(parameters, board);
  if (!board.counts_all_types || board.record.select.empty() || board.dropped.empty()) {
    parameters.refuse({"foreign.allowed_other_drops"},
                      "needs foreign.record.select, and a drop counter of all types");
  }
  if (2e6 * parameters.number("foreign.drain_us") >
      parameters.integer_as<double>("run.stall_limit_cycles") * sim::kNetworkPeriodPs) {
    throw parameters.error("foreign.drain_us", "must be under half of run.stall_limit_cycles");
  }
  return board;
}

Field needed_field(const Parameters& parameters, const std::string& key, const Layout& record,
                   std::string_view why) {
  Field field = read_field(parameters, key, record);
  if (!field.is_declared()) throw parameters.error(key, fmt::format("must be declared: {}", why));
  return field;
}

}  // namespace daqloop::testbench::foreign

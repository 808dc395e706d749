#include "daqloop/sim/board/ports.hpp"

#include <cstdio>
#include <map>
#include <sstream>

#include "daqloop/core/error.hpp"

namespace daqloop::sim {
namespace {

constexpr int kMaxLinks = 8;

struct Port {
  bool is_input = false;
  int bits = 0;
};

// The lines read like "VL_IN8(&net_clk_i,0,0);" and "VL_OUTW(&eth_tx_tdata_o,127,0,4);".
std::map<std::string, Port> ports_in(std::string_view model_header) {
  std::map<std::string, Port> ports;
  std::istringstream lines{std::string(model_header)};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (!line.starts_with("VL_IN") && !line.starts_with("VL_OUT")) continue;
    const std::size_t name = line.find('&') + 1;
    const std::size_t comma = line.find(',');
    int high = 0;
    int low = 0;
    if (comma == std::string::npos || std::sscanf(&line[comma], ",%d,%d", &high, &low) != 2) {
      continue;
    }
    ports[line.substr(name, comma - name)] = {line.starts_with("VL_IN"), high - low + 1};
  }
  return ports;
}

std::map<std::string, int> expected_bits(const BoardShape& shape) {
  const int links = shape.links;
  std::map<std::string, int> bits = {{"stim_data_i", shape.stimulus_bits},
                                     {"s_axil_awaddr_i", 12},
                                     {"s_axil_araddr_i", 12},
                                     {"s_axil_wdata_i", 32},
                                     {"s_axil_rdata_o", 32},
                                     {"s_axil_wstrb_i", 4},
                                     {"s_axil_bresp_o", 2},
                                     {"s_axil_rresp_o", 2},
                                     {"eth_tx_tdata_o", 64 * links},
                                     {"eth_rx_tdata_i", 64 * links},
                                     {"eth_tx_tkeep_o", 8 * links},
                                     {"eth_rx_tkeep_i", 8 * links}};
  for (const char* name : {"eth_tx_tvalid_o", "eth_tx_tlast_o", "eth_tx_tready_i",
                           "eth_rx_tvalid_i", "eth_rx_tlast_i"}) {
    bits[name] = links;
  }
  for (const char* name :
       {"stim_clk_i", "stim_rst_i", "stim_drop_o", "net_clk_i", "net_rst_i", "s_axil_awvalid_i",
        "s_axil_awready_o", "s_axil_wvalid_i", "s_axil_wready_o", "s_axil_bvalid_o",
        "s_axil_bready_i", "s_axil_arvalid_i", "s_axil_arready_o", "s_axil_rvalid_o",
        "s_axil_rready_i"}) {
    bits[name] = 1;
  }
  return bits;
}

}  // namespace

BoardShape check_ports(std::string_view model_header, const std::string& top) {
  const std::map<std::string, Port> ports = ports_in(model_header);
  const auto port_named = [&](const std::string& name) {
    const auto found = ports.find(name);
    if (found == ports.end()) throw InputError("{}: port {} is missing", top, name);
    return found->second;
  };
  const BoardShape shape{port_named("stim_data_i").bits, port_named("eth_tx_tvalid_o").bits};
  if (shape.links > kMaxLinks) {
    throw InputError("{}: port eth_tx_tvalid_o has {} links; the limit is {}", top, shape.links,
                     kMaxLinks);
  }

  const std::map<std::string, int> expected = expected_bits(shape);
  for (const auto& [name, bits] : expected) {
    const Port port = port_named(name);
    const bool is_input = name.ends_with("_i");
    if (port.is_input != is_input) {
      throw InputError("{}: port {} must be an {}", top, name, is_input ? "input" : "output");
    }
    if (port.bits != bits) {
      throw InputError("{}: port {} has {} bits, not {}", top, name, port.bits, bits);
    }
  }
  for (const auto& [name, port] : ports) {
    if (port.is_input && !expected.contains(name)) {
      throw InputError("{}: port {} is an input that nothing drives", top, name);
    }
  }
  return shape;
}

}  // namespace daqloop::sim

#pragma once
#include "daqloop/testbench/commands/commands.hpp"

namespace daqloop::testbench {

struct LiveOptions {
  Options common;
  std::string subject;  ///< A scenario; for `receive` also a chain.
  std::filesystem::path pcap;
  std::optional<std::string> address;  ///< Loopback if there is none.
  std::vector<std::uint16_t> ports;
};

struct ReceiveOptions : LiveOptions {
  std::optional<double> idle_s;
  std::optional<double> wait_s;
  std::optional<std::uint64_t> frames;
  std::string cpus;
  bool record = false;
};

struct SendOptions : LiveOptions {
  std::optional<double> rate_gbps;
  bool lockstep = false;
  bool ramp = false;
  std::optional<std::size_t> steps;
  std::optional<double> step_s;
  std::optional<double> wait_s;
  std::filesystem::path write;
};

bool receive(const ReceiveOptions& options, const Chains& chains);
bool send(const SendOptions& options, const Chains& chains);

}  // namespace daqloop::testbench

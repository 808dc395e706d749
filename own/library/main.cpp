// The one function that libdaqloop.so exports.
#include <dlfcn.h>

#include <cstdio>

#include "daqloop/cli/command.hpp"
#include "daqloop/cli/command_line.hpp"
#include "daqloop/core/installation.hpp"
#include "daqloop/own/chain.hpp"

namespace daqloop {
namespace {

// The user's program may lie anywhere, but this library is in the installation's lib/.
std::filesystem::path root_of_library() {
  static const char kAnchor = 0;
  Dl_info library{};
  std::error_code error;
  if (dladdr(&kAnchor, &library) != 0) {
    const std::filesystem::path file = std::filesystem::canonical(library.dli_fname, error);
    if (!error) return file.parent_path().parent_path();
  }
  throw MachineError("cannot find the folder that libdaqloop.so was loaded from");
}

int refuse(cli::Status status, const std::exception& error) {
  std::fprintf(stderr, "daqloop: %s\n", error.what());
  return status;
}

}  // namespace

int main(int argc, char** argv, const std::vector<api::Chain>& chains) {
  testbench::Chains all;
  try {
    Installation& installation = Installation::current();
    installation.root = root_of_library();
    all = own::with_own_chains(chains);
    installation.own_suites.clear();
    for (const api::Chain& chain : chains)
      installation.own_suites.insert(own::located(chain.scenario_folder));
  } catch (const InputError& error) {
    return refuse(cli::kBadInput, error);
  } catch (const std::exception& error) {
    return refuse(cli::kMachineLacks, error);
  }
  return main(argc, argv, all);
}

}  // namespace daqloop

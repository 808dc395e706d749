#include "daqloop/cli/command_line.hpp"

int main(int argc, char** argv) {
  return daqloop::main(argc, argv, daqloop::testbench::shipped_chains());
}

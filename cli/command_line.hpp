#pragma once
#include "daqloop/testbench/chain.hpp"

namespace daqloop {

/// The whole program, for the given chains. Returns the exit status, and never throws.
int main(int argc, char** argv, const testbench::Chains& chains);

}  // namespace daqloop

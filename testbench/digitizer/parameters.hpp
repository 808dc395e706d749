#pragma once
#include "daqloop/testbench/digitizer/subject.hpp"

namespace daqloop::testbench::digitizer {

ParameterTable parameters();
void validate(const Parameters& parameters);

enum class SourceKind { beamline, stress, recording };
SourceKind source_kind(const Parameters& parameters);
Digitizer digitizer_of(const Parameters& parameters);
/// With the largest that fits in place of 0.
std::uint32_t datagram_bytes(const Parameters& parameters);

}  // namespace daqloop::testbench::digitizer

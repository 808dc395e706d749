#pragma once
#include "daqloop/formats/digitizer/traces.hpp"
#include "daqloop/formats/text_file.hpp"

namespace daqloop::formats::digitizer {

/// All that a text file holds.
struct TextTraces {
  struct Entry {
    Trace trace;
    Floats samples;
  };
  std::string format;
  std::vector<Entry> entries;
  std::vector<std::string> warnings;
};

/// An oscilloscope's export, or any plain table. The file has at least one line.
TextTraces read_scope_text(const TextFile& file);

}  // namespace daqloop::formats::digitizer

#pragma once
#include <gmock/gmock.h>

#include "daqloop/formats/digitizer/traces.hpp"
#include "formats/scratch.hpp"
#include "support/errors.hpp"

namespace daqloop::formats::digitizer {

using Rows = std::vector<Floats>;

struct Contents {
  std::vector<Trace> traces;
  Rows rows;
  bool codes = false;
  std::vector<std::string> warnings;
};

/// In pieces of 3 by default, so that even small files are read across their borders.
inline Contents read_all(const std::filesystem::path& path, const Selection& selection = {},
                         std::size_t piece = 3) {
  const auto reader = open_traces(path, selection);
  Contents contents;
  while (const std::optional<Trace> trace = reader->next()) {
    contents.traces.push_back(*trace);
    Floats& row = contents.rows.emplace_back();
    for (std::uint64_t first = 0; first <= trace->sample_count; first += piece) {
      const Samples samples = reader->read(piece);
      contents.codes = std::holds_alternative<Codes>(samples);
      std::visit([&](const auto& part) { row.insert(row.end(), part.begin(), part.end()); },
                 samples);
    }
    EXPECT_EQ(row.size(), trace->sample_count);
  }
  contents.warnings = reader->warnings();
  return contents;
}

inline Contents read_bytes(const std::string& name, const std::string& bytes,
                           const Selection& selection = {}) {
  return read_all(test::Scratch().write(name, bytes), selection);
}

inline std::string refusal(const std::string& name, const std::string& bytes,
                           const Selection& selection = {}) {
  return test::input_error([&] { read_bytes(name, bytes, selection); });
}

}  // namespace daqloop::formats::digitizer

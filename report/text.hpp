#pragma once
#include <cstddef>
#include <string>
#include <string_view>

#include "daqloop/report/table.hpp"

// All text reaches a report through these functions. Each of them turns invalid UTF-8, and control
// characters other than tabs and line ends, into U+FFFD.
namespace daqloop::report {

/// For the content or a quoted attribute of an HTML, SVG or XML element.
std::string escape_markup(std::string_view text);
/// A CSV field. An apostrophe goes before anything that a spreadsheet would take for a formula.
std::string escape_csv(std::string_view text);

/// At most `characters` long, with an ellipsis for what is cut from the middle. Not yet escaped.
std::string shorten(std::string_view text, std::size_t characters);
std::size_t count_characters(std::string_view text);

/// "passed", "failed", "skipped", or empty.
std::string_view to_text(Verdict verdict);

}  // namespace daqloop::report

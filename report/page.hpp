#pragma once
#include <string>
#include <vector>

#include "daqloop/report/table.hpp"

namespace daqloop::report {

/// Shown in the order of its members. All text is escaped, apart from the figures.
struct Section {
  std::string title;
  Verdict verdict = Verdict::none;
  std::vector<std::string> paragraphs;
  std::vector<Table> tables;
  std::vector<std::string> svg_figures;  ///< From to_svg().
  std::vector<Table> folded_tables;      ///< Closed until clicked.
};

struct Page {
  std::string title;
  Verdict verdict = Verdict::none;
  std::vector<Section> sections;
};

/// One self-contained HTML document with no script.
std::string to_html(const Page& page);

}  // namespace daqloop::report

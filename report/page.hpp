#pragma once
#include <string>
#include <vector>

#include "daqloop/report/table.hpp"

namespace daqloop::report {

/// Source text, with a count beside each line and a remark after it.
struct Listing {
  struct Line {
    std::string text;
    Verdict verdict = Verdict::none;  ///< Its colour.
    std::string count = {};
    std::string remark = {};
  };
  std::string title;
  std::vector<Line> lines;
};

/// Shown in the order of its members. All text is escaped, apart from the figures.
struct Section {
  std::string title;
  Verdict verdict = Verdict::none;
  std::vector<std::string> paragraphs;
  std::vector<Table> tables;
  std::vector<std::string> svg_figures;  ///< From to_svg().
  std::vector<Table> folded_tables;      ///< Closed until clicked.
  std::vector<Listing> listings = {};    ///< Likewise.
};

struct Page {
  std::string title;
  Verdict verdict = Verdict::none;
  std::vector<Section> sections;
};

/// One self-contained HTML document with no script.
std::string to_html(const Page& page);

}  // namespace daqloop::report

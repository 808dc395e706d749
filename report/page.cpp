#include "daqloop/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "daqloop/report/text.hpp"

namespace daqloop::report {
namespace {

// The policy makes the browser refuse scripts and outside content, should any ever slip in.
constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'"/>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2126; background: #fff;
       max-width: 1240px; margin: 0 auto; padding: 20px 24px 60px; overflow-wrap: break-word; }
header { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between;
         gap: 8px 24px; padding: 14px 20px; border-radius: 6px; background: #eef1f4; }
h1 { font-size: 24px; margin: 0; min-width: 0; }
h2 { font-size: 19px; margin: 36px 0 10px; padding-bottom: 4px; border-bottom: 1px solid #ccd3da; }
header strong { font-size: 22px; text-transform: uppercase; letter-spacing: 0.05em; }
header.passed, span.passed { background: #dcf3e6; color: #0a5a35; }
header.failed, span.failed { background: #b3261e; color: #fff; }
header.skipped, span.skipped { background: #fbefc9; color: #654a00; }
span.passed, span.failed, span.skipped { font-size: 12px; font-weight: 600; padding: 1px 7px;
                                         border-radius: 4px; white-space: nowrap; }
h2 span { vertical-align: middle; }
nav { columns: 300px; margin: 16px 0; }
nav div { break-inside: avoid; padding: 2px 0; }
a { color: #005a96; text-decoration: none; }
a:hover { text-decoration: underline; }
p { max-width: 90ch; margin: 8px 0; }
p, td { white-space: pre-wrap; }
.table { overflow-x: auto; margin: 14px 0; }
table { border-collapse: collapse; font-size: 14px; }
caption, summary { text-align: left; font-weight: 600; padding: 4px 0; white-space: nowrap; }
summary { cursor: pointer; white-space: normal; }
th, td { text-align: left; vertical-align: top; padding: 3px 12px; }
th { background: #eef1f4; }
td { border-bottom: 1px solid #e3e7eb; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
td.number { white-space: nowrap; }
.figures { display: flex; flex-wrap: wrap; align-items: flex-start; gap: 12px 20px; margin: 14px 0; }
.figures svg { max-width: 100%; height: auto; break-inside: avoid; }
.listing { font: 13px/1.35 ui-monospace, monospace; overflow-x: auto; tab-size: 4; }
.listing i { color: #5c6670; font-style: normal; user-select: none; }
.listing em { font-family: system-ui, sans-serif; white-space: pre-wrap; }
.listing mark.passed { background: #dcf3e6; }
.listing mark.failed { background: #fbd9d6; }
.listing mark.skipped { background: #fbefc9; }
@media print { header, span { print-color-adjust: exact; } nav { display: none; } }
</style>
)";

std::string number_html(double number) {
  if (std::isnan(number)) return "–";
  const bool is_count = number == std::floor(number) && std::abs(number) < 1e15;
  return is_count ? fmt::format("{:.0f}", number + 0.0) : fmt::format("{:.6g}", number);
}

// A sign as well as a colour, for grey print and colour-blind readers.
std::string verdict_words(Verdict verdict) {
  const char* sign = verdict == Verdict::passed ? "✓ " : verdict == Verdict::failed ? "✗ " : "";
  return fmt::format("{}{}", sign, to_text(verdict));
}

std::string badge(Verdict verdict) {
  if (verdict == Verdict::none) return "";
  return fmt::format(R"(<span class="{}">{}</span>)", to_text(verdict), verdict_words(verdict));
}

std::string cell_html(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) {
    return fmt::format(R"(<td class="number">{}</td>)", number_html(*number));
  }
  const auto* text = std::get_if<std::string>(&cell);
  return fmt::format("<td>{}</td>",
                     text != nullptr ? escape_markup(*text) : badge(std::get<Verdict>(cell)));
}

bool holds_numbers(const Table& table, std::size_t column) {
  return std::any_of(table.rows.begin(), table.rows.end(), [&](const std::vector<Cell>& row) {
    return column < row.size() && std::holds_alternative<double>(row[column]);
  });
}

std::string table_html(const Table& table, std::string_view caption) {
  std::string html = R"(<div class="table"><table>)";
  if (!caption.empty()) html += fmt::format("<caption>{}</caption>", escape_markup(caption));
  html += "\n<thead><tr>";
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    html += fmt::format("<th{}>{}</th>", holds_numbers(table, column) ? R"( class="number")" : "",
                        escape_markup(table.columns[column]));
  }
  html += "</tr></thead><tbody>\n";
  for (const std::vector<Cell>& row : table.rows) {
    html += "<tr>";
    for (const Cell& cell : row) html += cell_html(cell);
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string listing_html(const Listing& listing) {
  std::string html = fmt::format("<details><summary>{}</summary>\n<pre class=\"listing\">",
                                 escape_markup(listing.title));
  for (std::size_t i = 0; i < listing.lines.size(); ++i) {
    const Listing::Line& line = listing.lines[i];
    std::string text = escape_markup(line.text);
    if (line.verdict != Verdict::none)
      text = fmt::format(R"(<mark class="{}">{}</mark>)", to_text(line.verdict), text);
    if (!line.remark.empty()) text += fmt::format("  <em>◂ {}</em>", escape_markup(line.remark));
    html += fmt::format("<i>{:>5} {:>11}  </i>{}\n", i + 1, escape_markup(line.count), text);
  }
  return html + "</pre></details>\n";
}

std::string section_html(const Section& section, std::size_t number) {
  std::string html = fmt::format("<section id=\"section-{}\">\n", number);
  if (!section.title.empty() || section.verdict != Verdict::none) {
    html += fmt::format("<h2>{} {}</h2>\n", escape_markup(section.title), badge(section.verdict));
  }
  for (const std::string& paragraph : section.paragraphs) {
    html += fmt::format("<p>{}</p>\n", escape_markup(paragraph));
  }
  for (const Table& table : section.tables) html += table_html(table, table.title);
  if (!section.svg_figures.empty()) {
    html += "<div class=\"figures\">\n";
    for (const std::string& svg : section.svg_figures) html += svg;
    html += "</div>\n";
  }
  for (const Table& table : section.folded_tables) {
    html += fmt::format("<details><summary>{}</summary>\n{}</details>\n",
                        escape_markup(table.title), table_html(table, ""));
  }
  for (const Listing& listing : section.listings) html += listing_html(listing);
  return html + "</section>\n";
}

std::string links_html(const std::vector<Section>& sections) {
  if (sections.size() < 2) return "";
  std::string html = "<nav>\n";
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (sections[i].title.empty()) continue;
    html += fmt::format("<div><a href=\"#section-{}\">{}</a> {}</div>\n", i + 1,
                        escape_markup(sections[i].title), badge(sections[i].verdict));
  }
  return html + "</nav>\n";
}

}  // namespace

std::string to_html(const Page& page) {
  std::string html = fmt::format(
      "{0}<title>{1}</title>\n</head>\n<body>\n"
      "<header class=\"{2}\"><h1>{1}</h1><strong>{3}</strong></header>\n",
      kHead, escape_markup(page.title), to_text(page.verdict), verdict_words(page.verdict));
  html += links_html(page.sections);
  for (std::size_t i = 0; i < page.sections.size(); ++i) {
    html += section_html(page.sections[i], i + 1);
  }
  return html + "</body>\n</html>\n";
}

}  // namespace daqloop::report

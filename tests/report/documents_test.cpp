#include <gmock/gmock.h>

#include <limits>

#include "daqloop/report/figure.hpp"
#include "daqloop/report/junit.hpp"
#include "daqloop/report/page.hpp"
#include "daqloop/report/text.hpp"
#include "report/xml.hpp"

namespace daqloop::report {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
const std::string kAwkward = "<b a=\"1\">x & 'y'</b> ]]> µs {0}";

TEST(ReportText, ReplacesWhatIsNotTextAndKeepsTheRest) {
  EXPECT_EQ(escape_markup("µ € 𝛕"), "µ € 𝛕");
  EXPECT_EQ(escape_markup("a\0b\x1b\x7f"s), "a�b��");
  EXPECT_EQ(escape_markup("5 \xb5s"), "5 �s");        // Latin-1.
  EXPECT_EQ(escape_markup("\xe2\x82<"), "��&lt;");    // Cut short.
  EXPECT_EQ(escape_markup("\xc0\xbc"), "�");          // A '<' in two bytes.
  EXPECT_EQ(escape_markup("\xed\xa0\x80"), "�");      // A surrogate.
  EXPECT_EQ(escape_markup("\xf4\x90\x80\x80"), "�");  // Beyond Unicode.
}

TEST(ReportText, AnyTwoBytesGiveWellFormedXml) {
  std::string bytes;
  for (int pair = 0; pair < 65536; ++pair) {
    bytes += {static_cast<char>(pair >> 8), static_cast<char>(pair), '\xbf', '\xbf'};
  }
  EXPECT_EQ(xpath("<a>" + escape_markup(bytes) + "</a>", "count(/a)"), "1");
}

TEST(ReportText, IsShortenedInTheMiddleByWholeCharacters) {
  EXPECT_EQ(shorten("αβγδε", 5), "αβγδε");
  EXPECT_EQ(shorten("αβγδεζ", 5), "αβ…εζ");
}

TEST(Csv, QuotesAndKeepsFullPrecision) {
  const Table table{"",
                    {"name", "a,b", "verdict"},
                    {{"say \"hi\"\n"s, 0.1 + 0.2, Verdict::failed}, {"\xff"s, kNan}, {-2.5, 1e9}}};
  EXPECT_EQ(to_csv(table),
            "name,\"a,b\",verdict\r\n"
            "\"say \"\"hi\"\"\n\",0.30000000000000004,failed\r\n"
            "�,,\r\n"
            "-2.5,1000000000,\r\n");
  EXPECT_EQ(to_csv({"", {"x"}, {{kNan}}}), "x\r\n\"\"\r\n");
}

TEST(Csv, KeepsFormulasAsText) {
  EXPECT_EQ(to_csv({"", {"=1+1", "+a", "-a", "@a", " =a", "a=b"}, {}}),
            "'=1+1,'+a,'-a,'@a,' =a,a=b\r\n");
}

TEST(Junit, CountsEachVerdictAndTakesNoVerdictForAFailure) {
  const std::string xml = to_junit_xml(
      {{"one", 1.5, {{"a", Verdict::passed}, {"b", Verdict::failed}, {"c", Verdict::skipped}}},
       {"two", 0.25, {{"d", Verdict::none}}}});
  EXPECT_EQ(xpath(xml, "concat(/*/@tests, ' ', /*/@failures, ' ', /*/@skipped, ' ', /*/@time)"),
            "4 2 1 1.750");
  EXPECT_EQ(xpath(xml, "concat(//testsuite[1]/@tests, ' ', //testsuite[1]/@failures)"), "3 1");
  EXPECT_EQ(xpath(xml, "count(//testcase[@name='b' or @name='d']/failure)"), "2");
  EXPECT_EQ(xpath(xml, "string(//testcase[skipped]/@name)"), "c");
  EXPECT_EQ(xpath(xml, "count(//testcase[@name='a']/*)"), "0");
}

TEST(Junit, GivesTextBackAsItWas) {
  const std::string text = kAwkward + "\n\tmore";
  const std::string xml = to_junit_xml({{text, 0, {{text, Verdict::failed, text}}}});
  for (const char* place : {"testsuite/@name", "@classname", "testcase/@name", "@message"}) {
    EXPECT_EQ(xpath(xml, "string(//"s + place + ")"), text);
  }
}

TEST(Page, ShowsAllTextAsText) {
  const std::string& text = kAwkward;
  const Table table{text, {text}, {{text}}};
  const Plot plot{text, {text}, {{{text}, {{text, {1}, {1}}}}}};
  const Section section{text,
                        Verdict::passed,
                        {text},
                        {table},
                        {to_svg(plot), to_svg(Image{text, text, 1, 1, {1}})},
                        {table}};
  const std::string html = to_html({text, Verdict::passed, {section, section}});
  EXPECT_EQ(xpath(html, "count(//*[local-name()='b' or local-name()='script'])"), "0");
  for (const char* element : {"title", "h1", "a", "p", "caption", "th", "td", "summary"}) {
    EXPECT_EQ(xpath(html, "string(//"s + element + ")"), text) << element;
  }
}

TEST(Page, HasItsVerdictAtTheTopAndALinkToEachSection) {
  const std::string html = to_html(
      {"Run", Verdict::failed, {{"same", Verdict::passed}, {"same", Verdict::failed}, {"last"}}});
  EXPECT_THAT(xpath(html, "string(//header)"), HasSubstr("failed"));
  EXPECT_THAT(xpath(html, "string(//section[@id=substring((//nav//a)[2]/@href, 2)])"),
              HasSubstr("failed"));
  EXPECT_EQ(xpath(html, "count(//nav//a[substring(@href, 2)=//section/@id])"), "3");
  EXPECT_EQ(xpath(to_html({"Run"}), "string(//header)"), "Run");
}

TEST(Page, PrintsCountsInFullAndOtherNumbersToSixDigits) {
  const Table table{"", {}, {{123456789012.0, 1 / 3.0, kNan, -0.0}}};
  EXPECT_EQ(xpath(to_html({.sections = {{.tables = {table}}}}),
                  "concat(//td[1], ' ', //td[2], ' ', //td[3], ' ', //td[4])"),
            "123456789012 0.333333 – 0");
}

}  // namespace
}  // namespace daqloop::report

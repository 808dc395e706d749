#include "daqloop/report/figure.hpp"

#include <gmock/gmock.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

#include "daqloop/core/random.hpp"
#include "daqloop/report/png.hpp"
#include "daqloop/report/scale.hpp"
#include "daqloop/report/thinning.hpp"
#include "report/xml.hpp"

namespace daqloop::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Colour kLowest{68, 1, 84};
constexpr Colour kMiddle{33, 145, 140};
constexpr Colour kHighest{253, 231, 37};
constexpr Colour kGrey{200, 200, 200};

std::vector<std::string> labels(Range range, bool logarithmic) {
  std::vector<std::string> result;
  for (const Tick& tick : Scale(range, logarithmic, 0).ticks(5)) {
    if (!tick.label.empty()) result.push_back(tick.label);
  }
  return result;
}

Plot plot_of(const Series& series, bool logarithmic = false) {
  return {"", {"", logarithmic}, {{{"", logarithmic}, {series}}}};
}

std::string first_outline(const std::string& svg) {
  return xpath(svg, "string(//*[@stroke-linecap]/@d)");
}

// The first picture of a figure, decoded.
class Picture {
 public:
  explicit Picture(const std::string& svg) {
    const TemporaryFolder folder;
    std::ofstream(folder.path() / "text") << xpath(svg, "substring-after(//@href, 'base64,')");
    const std::string png = run_command({"base64", "--decode", "text"}, folder.path()).output;
    file_.assign(png.begin(), png.end());
    EXPECT_EQ(png.substr(0, 8), "\x89PNG\r\n\x1a\n");
    for (std::size_t at = 8; at < file_.size(); at += 12 + word(at)) {
      EXPECT_EQ(word(at + 8 + word(at)), crc32_z(0, &file_[at + 4], 4 + word(at)));
      if (png.substr(at + 4, 4) == "PLTE") palette_at_ = at + 8;
      if (png.substr(at + 4, 4) != "IDAT") continue;
      uLongf size_bytes = (word(16) + 1) * word(20);
      rows_.resize(size_bytes);
      EXPECT_EQ(uncompress(rows_.data(), &size_bytes, &file_[at + 8], word(at)), Z_OK);
    }
  }

  /// At the centre of a pixel of the image that was drawn.
  [[nodiscard]] Colour at(const Image& image, std::size_t index) const {
    const std::size_t y = (2 * (index / image.columns) + 1) * word(20) / (2 * image.rows);
    const std::size_t x = (2 * (index % image.columns) + 1) * word(16) / (2 * image.columns);
    const std::size_t entry = palette_at_ + 3 * rows_.at(y * (word(16) + 1) + 1 + x);
    return {file_.at(entry), file_.at(entry + 1), file_.at(entry + 2)};
  }

 private:
  [[nodiscard]] std::size_t word(std::size_t at) const {
    std::size_t value = 0;
    for (std::size_t i = 0; i < 4; ++i) value = value * 256 + file_.at(at + i);
    return value;
  }

  Bytes file_;
  Bytes rows_;
  std::size_t palette_at_ = 0;
};

TEST(Scale, LabelsRoundValues) {
  EXPECT_THAT(labels({-0.3, 0.6}, false), ElementsAre("−0.2", "0", "0.2", "0.4", "0.6"));
  EXPECT_THAT(labels({0, 1.6e7}, false), ElementsAre("0", "0.5×10⁷", "1.0×10⁷", "1.5×10⁷"));
  EXPECT_THAT(labels({0.1, 1000}, true), ElementsAre("0.1", "1", "10", "100", "1000"));
  EXPECT_THAT(labels({1e-6, 1e4}, true), ElementsAre("10⁻⁶", "10⁻⁴", "10⁻²", "10⁰", "10²", "10⁴"));
  EXPECT_THAT(labels({3, 60}, true), ElementsAre("5", "10", "20", "50"));
  EXPECT_THAT(labels({101, 104}, true), testing::Contains("102.0"));
}

TEST(Scale, AlwaysHasAFewDistinctLabelsInOrder) {
  Random random(1, "ranges");
  for (int i = 0; i < 5000; ++i) {
    const bool logarithmic = i % 2 == 0;
    const double size = std::pow(10, 40 * random.uniform() - 20);
    const double low = logarithmic || random.chance(0.5) ? size : -size;
    const double high = low + size * std::pow(10, 30 * random.uniform() - 18);
    std::vector<Tick> ticks = Scale({low, high}, logarithmic, 0).ticks(2);
    std::erase_if(ticks, [](const Tick& tick) { return tick.label.empty(); });
    ASSERT_TRUE(ticks.size() >= 2 && ticks.size() <= 7) << low << " to " << high;
    for (std::size_t k = 1; k < ticks.size(); ++k) {
      ASSERT_NE(ticks[k].label, ticks[k - 1].label) << low << " to " << high;
      ASSERT_GT(ticks[k].position, ticks[k - 1].position) << low << " to " << high;
    }
  }
}

TEST(Plot, PutsAPointLevelWithTheLabelsOfItsValues) {
  const std::string svg = to_svg(plot_of({"", {1000, 1, 1e4}, {0.01, 0.001, 0.5}}, true));
  double x = 0;
  double y = 0;
  std::istringstream(first_outline(svg).substr(1)) >> x >> y;
  EXPECT_NEAR(x, std::stod(xpath(svg, "string(//*[.='1000']/@x)")), 0.11);
  EXPECT_NEAR(y + 4, std::stod(xpath(svg, "string(//*[.='0.01']/@y)")), 0.11);  // The baseline.
}

TEST(Plot, LeavesGapsForValuesThatItCannotShow) {
  const Series series{"", {1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, kNan, 3, 0, 4, 5, kInfinity}};
  const std::string outline = first_outline(to_svg(plot_of(series, true)));
  EXPECT_EQ(std::count(outline.begin(), outline.end(), 'M'), 3);
  EXPECT_EQ(std::count(outline.begin(), outline.end(), 'L'), 2);
}

TEST(Figure, IsWellFormedForAnyValues) {
  const std::vector<std::vector<double>> awkward{
      {}, {0}, {5, 5}, {kNan, kInfinity}, {-1.7e308, 1.7e308}, {5e-324, 1e-323}, {1, 1 + 1e-15}};
  for (const std::vector<double>& values : awkward) {
    SCOPED_TRACE(testing::PrintToString(values));
    for (const Figure& figure :
         {Figure(plot_of({"a", values, values})), Figure(plot_of({"a", values, values}, true)),
          Figure(Image{"", "", 1, values.size(), values})}) {
      EXPECT_EQ(xpath(to_svg(figure),
                      "count(//@*[name()!='href' and (contains(., 'nan') or contains(., 'inf'))])"),
                "0");
    }
  }
  EXPECT_THAT(to_svg(Plot{}), HasSubstr("No data"));
  EXPECT_THAT(to_svg(Image{"", "", 1, 1, {kNan}}), HasSubstr("No data"));
  EXPECT_THROW(to_svg(plot_of({"", {1, 2}, {1}})), std::invalid_argument);
  EXPECT_THROW(to_svg(Image{"", "", 2, 2, {1}}), std::invalid_argument);
}

TEST(Figure, StaysSmallForAMillionValues) {
  Random random(1, "noise");
  Series series{std::string(100'000, 'a')};
  for (int i = 0; i < 1'000'000; ++i) {
    series.x.push_back(random.uniform());
    series.y.push_back(i % 3 == 0 ? kNan : random.uniform());
  }
  EXPECT_LT(to_svg(plot_of(series)).size(), 100'000U);
  series.mark = Mark::points;
  EXPECT_LT(to_svg(plot_of(series)).size(), 100'000U);
  EXPECT_LT(to_svg(Image{"", "", 1000, 1000, series.x}).size(), 400'000U);
}

TEST(Thinning, KeepsSpikesAndWideGaps) {
  Random random(1, "noise");
  Trace trace(100'000);
  for (int i = 0; i < 100'000; ++i) {
    if (i < 70'000 || i > 71'000) trace[i] = Point{i / 200.0, 100 + 50 * random.uniform()};
  }
  trace[12'345] = Point{12'345 / 200.0, 99.99};
  trace[54'321] = Point{54'321 / 200.0, 150.01};

  const Trace line = thin_line(trace);
  EXPECT_EQ(std::count(line.begin(), line.end(), std::nullopt), 1);
  Range line_range;
  for (const auto& point : line) line_range.include(point.value_or(Point{0, 125}).y);
  Range dot_range;
  for (const Point& point : thin_points(trace)) dot_range.include(point.y);
  for (const Range& range : {line_range, dot_range}) {
    EXPECT_EQ(range.low, 99.99);
    EXPECT_EQ(range.high, 150.01);
  }
}

TEST(Image, KeepsOneBrightPixelInItsRowAndColumn) {
  for (const auto& [rows, columns] : {std::pair(8U, 1U), {1U, 8U}, {3U, 5U}, {32U, 32U}}) {
    Image image{"", "", rows, columns, std::vector<double>(rows * columns, 2)};
    image.values[1] = kNan;
    image.values[6] = 9;
    const Picture picture(to_svg(image));
    for (std::size_t i = 0; i < image.values.size(); ++i) {
      ASSERT_EQ(picture.at(image, i), i == 1 ? kGrey : i == 6 ? kHighest : kLowest) << i;
    }
  }
}

TEST(Image, LeavesRareOutliersOutOfTheColourBarAndSaysSo) {
  for (const std::size_t side : {30, 900}) {
    Image image{"", "", side, side};
    for (std::size_t i = 0; i < side * side; ++i) {
      const std::size_t third = i / side / (side / 3);
      image.values.push_back(static_cast<double>(third));
    }
    EXPECT_THAT(to_svg(image), Not(HasSubstr("beyond")));
    image.values[5] = 1e6;
    image.values[9] = -1e6;
    const std::string svg = to_svg(image);
    EXPECT_THAT(svg, HasSubstr("Pixels beyond the colour bar: 2<"));
    const Picture picture(svg);
    EXPECT_EQ(picture.at(image, 0), kLowest);
    EXPECT_EQ(picture.at(image, side * side / 2), kMiddle);
    EXPECT_EQ(picture.at(image, side * side - 1), kHighest);
  }
}

TEST(Image, DrawsContoursAtRoundValues) {
  Image ramp{.rows = 1, .columns = 512, .contours = true};  // So wide that it is not enlarged.
  for (std::size_t column = 0; column < 512; ++column)
    ramp.values.push_back((static_cast<double>(column) + 0.5) / 50);
  ramp.values[250] = kNan;
  const std::string svg = to_svg(ramp);
  EXPECT_THAT(svg, HasSubstr("A line every 1<"));
  const Picture picture(svg);
  std::vector<std::size_t> lines;
  for (std::size_t column = 0; column < 512; ++column) {
    if (picture.at(ramp, column) == Colour{0, 0, 0}) lines.push_back(column);
  }
  EXPECT_THAT(lines, ElementsAre(48, 49, 98, 99, 148, 149, 198, 199, 249, 298, 299, 348, 349, 398,
                                 399, 448, 449, 498, 499));
  EXPECT_EQ(picture.at(ramp, 250), kGrey);
  EXPECT_EQ(picture.at(ramp, 0), picture.at(ramp, 47));
  EXPECT_NE(picture.at(ramp, 47), picture.at(ramp, 50));
  ramp.values.assign(512, 5);
  EXPECT_THAT(to_svg(ramp), Not(HasSubstr("A line")));
}

}  // namespace
}  // namespace daqloop::report

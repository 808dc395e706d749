#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "daqloop/report/canvas.hpp"
#include "daqloop/report/draw.hpp"
#include "daqloop/report/png.hpp"

namespace daqloop::report {
namespace {

constexpr std::size_t kLongSide = 256;  // On the page.
constexpr double kThinnestSide = 16;
constexpr std::size_t kMaxPixelsPerSide = 512;
constexpr std::size_t kLevels = 255;
constexpr std::uint8_t kGrey = 255;

// Interpolates viridis, whose lightness rises evenly, so that it reads in grey print too.
Palette make_palette() {
  constexpr std::array<Colour, 9> kStops{{{68, 1, 84},
                                          {71, 45, 123},
                                          {59, 82, 139},
                                          {44, 114, 142},
                                          {33, 145, 140},
                                          {40, 174, 128},
                                          {94, 201, 98},
                                          {173, 220, 48},
                                          {253, 231, 37}}};
  Palette palette{};
  for (std::size_t level = 0; level < kLevels; ++level) {
    const double place = static_cast<double>(level * (kStops.size() - 1)) / (kLevels - 1);
    const std::size_t stop = std::min(static_cast<std::size_t>(place), kStops.size() - 2);
    for (std::size_t channel = 0; channel < 3; ++channel) {
      palette[level][channel] = static_cast<std::uint8_t>(std::lround(std::lerp(
          kStops[stop][channel], kStops[stop + 1][channel], place - static_cast<double>(stop))));
    }
  }
  palette[kGrey] = {200, 200, 200};
  return palette;
}

std::size_t divide_up(std::size_t count, std::size_t by) { return (count + by - 1) / by; }

// The mean of each block. Outliers count as the ends of the range, or each would fill a block.
Image averaged(const Image& image, Range range, std::size_t block_rows, std::size_t block_columns) {
  Image result{.rows = divide_up(image.rows, block_rows),
               .columns = divide_up(image.columns, block_columns)};
  result.values.assign(result.rows * result.columns, std::numeric_limits<double>::quiet_NaN());
  std::vector<double> counts(result.values.size());
  for (std::size_t i = 0; i < image.values.size(); ++i) {
    if (!std::isfinite(image.values[i])) continue;
    const std::size_t block =
        i / image.columns / block_rows * result.columns + i % image.columns / block_columns;
    double& mean = result.values[block];
    const double value = std::clamp(image.values[i], range.low, range.high);
    mean = ++counts[block] == 1 ? value : std::lerp(mean, value, 1 / counts[block]);
  }
  return result;
}

struct ColourRange {
  Range range;
  std::size_t outliers = 0;
};

// Leaves out values that lie beyond the central 98% by more than half its width.
ColourRange colour_range(const Image& image) {
  const std::vector<double>& values = image.values;
  std::vector<double> sorted;
  std::copy_if(values.begin(), values.end(), std::back_inserter(sorted),
               [](double value) { return std::isfinite(value); });
  if (sorted.empty()) return {};
  if (const Range given = image.colours; !given.empty()) {
    std::erase_if(sorted, [&](double value) { return value >= given.low && value <= given.high; });
    return {given, sorted.size()};
  }
  std::sort(sorted.begin(), sorted.end());
  const double low = sorted[sorted.size() / 100];
  const double high = sorted[sorted.size() - 1 - sorted.size() / 100];
  if (low == high) return {{sorted.front(), sorted.back()}};  // The rare values are the picture.
  const auto first = std::lower_bound(sorted.begin(), sorted.end(), low - (high - low) / 2);
  const auto end = std::upper_bound(sorted.begin(), sorted.end(), high + (high - low) / 2);
  return {{*first, *(end - 1)}, sorted.size() - static_cast<std::size_t>(end - first)};
}

// Small images are enlarged here, because some viewers blur whatever they enlarge themselves.
Bytes heat_map_png(const Image& image, const Scale& scale) {
  const std::size_t zoom = divide_up(kLongSide, std::max(image.rows, image.columns));
  Bytes pixels;
  for (std::size_t row = 0; row < image.rows * zoom; ++row) {
    for (std::size_t column = 0; column < image.columns; ++column) {
      const double value = image.values[row / zoom * image.columns + column];
      const double level = std::round(std::clamp(scale.position(value), 0.0, 1.0) * (kLevels - 1));
      pixels.insert(pixels.end(), zoom,
                    std::isnan(value) ? kGrey : static_cast<std::uint8_t>(level));
    }
  }
  return encode_png(pixels, image.columns * zoom, make_palette());
}

Bytes colour_bar_png() {
  Bytes levels(kLevels);
  std::iota(levels.rbegin(), levels.rend(), 0);
  return encode_png(levels, 1, make_palette());
}

// At the centres of pixels with round numbers, at least `spacing` apart on a side of `length`.
std::vector<Tick> index_ticks(std::size_t count, double length, double spacing, bool downwards) {
  const auto pixels = static_cast<double>(count);
  std::size_t step = 1;
  for (int i = 0; static_cast<double>(step) * length / pixels < spacing; ++i) {
    step = i % 3 == 1 ? step * 5 / 2 : step * 2;  // 1, 2, 5, 10...
  }
  std::vector<Tick> ticks;
  for (std::size_t index = 0; index < count; index += step) {
    const double position = (static_cast<double>(index) + 0.5) / pixels;
    ticks.push_back({downwards ? 1 - position : position, std::to_string(index)});
  }
  return ticks;
}

// Returns where the map went.
Box add_heat_map(Canvas& canvas, const Image& image, ByteView png) {
  const auto side = [&](std::size_t pixels) {
    const std::size_t length = pixels * kLongSide / std::max(image.rows, image.columns);
    return std::max(kThinnestSide, static_cast<double>(length));
  };
  const std::size_t rows = image.rows * image.pixels_a_value;
  const std::size_t columns = image.columns * image.pixels_a_value;
  const std::vector<Tick> row_ticks = index_ticks(rows, side(image.rows), 28, true);
  const Box box{20 + Canvas::side_width(row_ticks), Canvas::kTitleHeight + 4, side(image.columns),
                side(image.rows)};
  const double spacing = 10 + Canvas::text_width(std::to_string(columns));
  canvas.picture(box, png);
  canvas.frame(box);
  canvas.ticks(box, Side::left, row_ticks);
  canvas.ticks(box, Side::bottom, index_ticks(columns, box.width, spacing, false));
  canvas.upright_text({10, box.centre().y}, "Row", kLongSide);
  canvas.text({box.centre().x, box.bottom() + 32}, Align::centre, "Column", kLongSide);
  return box;
}

// A few whole values on a given range are classes, with nothing between them.
std::vector<Tick> colour_ticks(const Image& image, const Scale& scale, int labels) {
  const auto [low, high] = image.colours;
  const auto has_fraction = [](double value) { return value > std::floor(value); };
  if (image.colours.empty() || high - low > labels ||
      std::any_of(image.values.begin(), image.values.end(), has_fraction))
    return scale.ticks(labels);
  std::vector<Tick> ticks;
  for (long value = std::lround(std::ceil(low)); static_cast<double>(value) <= high; ++value)
    ticks.push_back({scale.position(static_cast<double>(value)), std::to_string(value)});
  return ticks;
}

// Returns the corner of all that it drew, opposite the origin.
Point add_colour_bar(Canvas& canvas, const Box& map, const Scale& scale, const Image& image) {
  const std::string& label = image.colour_label;
  const double height = std::clamp<double>(Canvas::text_width(label), 128, kLongSide);
  const Box bar{map.right() + 14, map.top, 12, std::max(map.height, height)};
  const std::vector<Tick> ticks = colour_ticks(image, scale, static_cast<int>(bar.height / 36));
  canvas.picture(bar, colour_bar_png());
  canvas.frame(bar);
  canvas.ticks(bar, Side::right, ticks);
  const double label_x = bar.right() + Canvas::side_width(ticks) + 10;
  canvas.upright_text({label_x, bar.centre().y}, label, bar.height + 30);
  return {label_x + 10, bar.bottom() + 10};
}

}  // namespace

std::string draw(const Image& image) {
  if (image.values.size() != image.rows * image.columns) {
    throw std::invalid_argument("an image needs one value for each pixel");
  }
  Canvas canvas;
  Point corner{std::clamp(1.2 * Canvas::text_width(image.title), 260.0, 390.0),
               Canvas::kTitleHeight};
  std::vector<std::string> notes;
  const ColourRange colours = colour_range(image);
  if (!image.values.empty()) {
    const std::size_t block_rows = divide_up(image.rows, kMaxPixelsPerSide);
    const std::size_t block_columns = divide_up(image.columns, kMaxPixelsPerSide);
    const bool is_large = block_rows * block_columns > 1;
    if (is_large) notes.push_back(fmt::format("Means of {}×{} pixels", block_rows, block_columns));
    const Image shown =
        is_large ? averaged(image, colours.range, block_rows, block_columns) : image;
    const Scale scale(colours.range, false, 0);
    const Box map = add_heat_map(canvas, image, heat_map_png(shown, scale));
    const Point end = colours.range.empty() ? Point{map.right() + 20, 0}
                                            : add_colour_bar(canvas, map, scale, image);
    corner = {std::max(corner.x, end.x), std::max(end.y, map.bottom() + Canvas::kBottomAxisHeight)};
  }

  if (colours.range.empty()) notes = {"No data"};
  if (colours.outliers > 0) {
    notes.push_back(fmt::format("Pixels beyond the colour bar: {}", colours.outliers));
  }
  for (const std::string& note : notes) {
    canvas.text({corner.x / 2, corner.y + 7}, Align::centre, note, corner.x);
    corner.y += 16;
  }
  return canvas.finish(image.title, corner.x, corner.y);
}

}  // namespace daqloop::report

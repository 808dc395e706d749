#include "daqloop/formats/optical/tiff_description.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "daqloop/formats/optical/readers.hpp"
#include "daqloop/formats/text_cells.hpp"

namespace daqloop::formats::optical {
namespace {

using Text = std::string_view;
constexpr std::size_t kNowhere = Text::npos;
constexpr double kLimitPlanes = 1e12;

// What follows `label`, up to one of `ends`; empty without the label.
Text after(Text text, Text label, Text ends) {
  const std::size_t at = text.find(label);
  if (at == kNowhere) return {};
  text.remove_prefix(at + label.size());
  return text.substr(0, text.find_first_of(ends));
}

// The attributes of each XML element of this name, in any namespace.
std::vector<Text> elements(Text xml, Text name) {
  std::vector<Text> found;
  for (std::size_t at = xml.find(name, 1); at != kNowhere; at = xml.find(name, at + 1)) {
    const Text rest = xml.substr(at + name.size());
    if ((xml[at - 1] == '<' || xml[at - 1] == ':') && !rest.empty() && rest[0] <= ' ') {
      found.push_back(rest.substr(0, rest.find_first_of("<>")));
    }
  }
  return found;
}

Text attribute(Text element, Text name, Text otherwise = {}) {
  for (std::size_t at = element.find(name, 1); at != kNowhere; at = element.find(name, at + 1)) {
    const Text rest = trim(element.substr(at + name.size()));
    if (element[at - 1] > ' ' || !rest.starts_with('=')) continue;
    const Text value = trim(rest.substr(1));
    if (!value.empty()) return value.substr(1, value.find(value[0], 1) - 1);
  }
  return otherwise;
}

// In lower case, and with "u" for each spelling of micro.
std::string plain_unit(Text unit) {
  std::string plain = lower_case(trim(unit));
  for (const Text micro :
       {"\\u00b5", "\\u03bc", "\u00b5", "\u03bc", "\xb5", "&#181;", "&#xb5;", "micro"}) {
    if (plain.starts_with(micro)) plain.replace(0, micro.size(), "u");
  }
  if (plain.starts_with("milli")) plain.replace(0, 5, "m");
  if (plain.size() > 2 && plain.ends_with('s')) plain.pop_back();
  return plain;
}

using Units = std::initializer_list<std::pair<Text, double>>;

double size_of(Text unit, Units units) {
  const std::string plain = plain_unit(unit);
  for (const auto& [name, size] : units) {
    if (name == plain) return size;
  }
  return 0;
}

struct Axis {
  char name;  // 'C' for channels, 'Q' if unknown.
  std::size_t size;
};

class Parser {
 public:
  Parser(const TiffFile& file, const TiffLayout& layout)
      : file_(file), layout_(layout), text_(file.description()) {}

  TiffDescription parse() && {
    if (text_.starts_with("ImageJ=") || text_.starts_with("SCIFIO=")) {
      parse_imagej();
    } else if (!elements(text_, "OME").empty()) {
      parse_ome();
    } else if (text_.starts_with("{\"shape\":") || text_.starts_with("shape=(")) {
      parse_shape();
    } else if (file_.metamorph_planes() > 1) {
      stack_.format = "MetaMorph TIFF";
      stack_.planes = file_.metamorph_planes();
    }
    return std::move(stack_);
  }

 private:
  [[nodiscard]] std::size_t count(Text text, std::size_t otherwise = 1) const {
    if (trim(text).empty()) return otherwise;
    const double value = parse_lone_number(trim(text)).value_or(-1);
    if (value < 0 || value > kLimitPlanes || value != std::floor(value)) {
      throw InputError("{}: {} in the description is not a count", file_.place(), excerpt(text));
    }
    return static_cast<std::size_t>(value);
  }

  // The axes beside rows and columns, the fastest first.
  void set_axes(std::vector<Axis> axes) {
    std::erase_if(axes, [](const Axis& axis) { return axis.size == 1; });
    if (axes.size() == 1 && axes[0].name == 'C' && axes[0].size > kMostChannels) {
      // This is how tifffile labels a video unless it is told otherwise.
      stack_.notes.push_back(
          fmt::format("The TIFF's {} channels are read as frames.", axes[0].size));
      axes[0].name = 'T';
    }
    if (axes.size() == 2 && axes[0].name != 'C' && axes[1].name != 'C') {
      Axis& shorter = axes[axes[1].size < axes[0].size ? 1 : 0];
      if (shorter.name != 'T' && shorter.size <= kMostChannels) shorter.name = 'C';
    }
    double planes = 1;
    std::size_t others = 0;
    for (const Axis& axis : axes) {
      if (axis.name == 'C' && stack_.channels == 1) {
        stack_.channels = axis.size;
        stack_.channel_step = static_cast<std::size_t>(planes);
      } else {
        ++others;
      }
      planes *= static_cast<double>(axis.size);
      if (planes < 1 || planes > kLimitPlanes)
        throw InputError("{}: the description's sizes are damaged", file_.place());
    }
    if (others > 1) {
      throw InputError("{}: the stack has slices or positions beside time; save one of them",
                       file_.place());
    }
    stack_.planes = static_cast<std::size_t>(planes);
  }

  void set_interval(Text value, Text unit) {
    const double interval = parse_lone_number(value).value_or(0);
    const double seconds = interval * size_of(unit, {{"s", 1},
                                                     {"sec", 1},
                                                     {"second", 1},
                                                     {"ms", 1e-3},
                                                     {"msec", 1e-3},
                                                     {"msecond", 1e-3},
                                                     {"us", 1e-6},
                                                     {"usec", 1e-6},
                                                     {"usecond", 1e-6},
                                                     {"ns", 1e-9},
                                                     {"min", 60}});
    if (seconds > 0 && std::isnormal(1 / seconds)) {
      stack_.frame_rate_hz = 1 / seconds;
    } else if (!value.empty()) {
      stack_.notes.push_back(fmt::format("The TIFF's frame interval of {} {} is not used.",
                                         excerpt(value), excerpt(unit)));
    }
  }

  // Inches are left out: they are a printer's setting.
  static double millimetres(Text unit) {
    return size_of(unit, {{"m", 1e3},
                          {"meter", 1e3},
                          {"cm", 10},
                          {"mm", 1},
                          {"mmeter", 1},
                          {"um", 1e-3},
                          {"un", 1e-3},
                          {"umeter", 1e-3},
                          {"nm", 1e-6}});
  }

  void set_pixel(double width_mm, double height_mm) {
    if (!std::isnormal(width_mm) || width_mm < 0) return;
    if (std::isnormal(height_mm) && std::abs(height_mm / width_mm - 1) > 1e-3) {
      stack_.notes.push_back(fmt::format(
          "The TIFF's pixels of {:.4g} x {:.4g} mm are not square, so their size is not used.",
          width_mm, height_mm));
    } else {
      stack_.pixel_mm = width_mm;
    }
  }

  void parse_imagej() {
    const auto value = [&](Text key, Text otherwise = {}) {
      const Text found = after(text_, fmt::format("\n{}=", key), "\r\n");
      return found.empty() ? otherwise : found;
    };
    stack_.format = "ImageJ TIFF";
    stack_.palette_is_for_display = true;
    std::vector<Axis> axes{{'C', count(value("channels"))},
                           {'Z', count(value("slices"))},
                           {'T', count(value("frames"))}};
    const std::string order = lower_case(value("order", "czt"));
    std::sort(axes.begin(), axes.end(), [&](const Axis& one, const Axis& other) {
      return order.find(static_cast<char>(one.name | 32)) <
             order.find(static_cast<char>(other.name | 32));
    });
    set_axes(axes);
    const std::size_t images = count(value("images"), stack_.planes > 1 ? stack_.planes : 0);
    if (stack_.channels > 1 && images != stack_.planes) {
      throw InputError("{}: the description has {} images, but its axes make {}", file_.place(),
                       images, stack_.planes);
    }
    stack_.planes = images;
    stack_.repeats = images == 1;
    set_interval(value("finterval"), value("tunit", "s"));
    const auto [across, down] = file_.resolution();
    if (across > 0 && down > 0) {
      set_pixel(millimetres(value("unit")) / across,
                millimetres(value("yunit", value("unit"))) / down);
    }
  }

  void parse_ome() {
    stack_.format = "OME-TIFF";
    const std::vector<Text> images = elements(text_, "Pixels");
    if (images.size() != 1) {
      throw InputError("{}: the OME metadata {}; save the video as a stack of its own",
                       file_.place(),
                       images.empty() ? "are in another file"
                                      : fmt::format("describe {} images", images.size()));
    }
    const Text pixels = images[0];
    std::vector<Axis> axes;
    for (const char name : attribute(pixels, "DimensionOrder", "XYCZT")) {
      if (name == 'X' || name == 'Y') continue;
      const std::size_t size = count(attribute(pixels, fmt::format("Size{}", name)));
      axes.push_back(
          {name, name == 'C' ? std::max<std::size_t>(1, size / layout_.stored_samples) : size});
    }
    set_axes(axes);
    std::set<Text> files;
    for (const Text uuid : elements(text_, "UUID")) files.insert(attribute(uuid, "FileName"));
    stack_.several_files = files.size() > 1;
    if (stack_.channels > 1) check_ome_channels();
    set_interval(attribute(pixels, "TimeIncrement"), attribute(pixels, "TimeIncrementUnit", "s"));
    const auto size_mm = [&](const std::string& name) {
      return parse_lone_number(attribute(pixels, name)).value_or(0) *
             millimetres(attribute(pixels, name + "Unit", "um"));
    };
    set_pixel(size_mm("PhysicalSizeX"), size_mm("PhysicalSizeY"));
  }

  // OME may place each plane freely, which takes precedence over its DimensionOrder.
  void check_ome_channels() const {
    bool regular = !stack_.several_files;
    for (const Text data : elements(text_, "TiffData")) {
      regular &= count(attribute(data, "IFD"), 0) / stack_.channel_step % stack_.channels ==
                 count(attribute(data, "FirstC"), 0);
    }
    if (!regular) {
      throw InputError(
          "{}: the {} channels are spread over several files or out of order; save one as a stack "
          "of its own",
          file_.place(), stack_.channels);
    }
  }

  // tifffile keeps the shape of the array that it was given.
  void parse_shape() {
    const Text names = after(text_, "\"axes\": \"", "\"");
    std::vector<Axis> axes;
    const Text shape = after(text_, text_[0] == '{' ? "[" : "(", "])");
    for (const Text cell : split_cells(shape, ',')) {
      axes.push_back({axes.size() < names.size() ? names[axes.size()] : 'Q', count(cell)});
    }
    stack_.rows_are_frames = axes.size() == 3 && axes[0].size == layout_.rows &&
                             axes[1].size == 1 && axes[2].size == 1 && layout_.columns == 1 &&
                             layout_.stored_samples == 1 && file_.pages() == 1;
    std::size_t left = std::size_t{layout_.rows} * layout_.columns * layout_.stored_samples;
    for (; left > 1 && !axes.empty() && axes.back().size > 0 && left % axes.back().size == 0;
         axes.pop_back()) {
      left /= axes.back().size;
    }
    if (left > 1) return;  // Another program has changed the pages and kept the text.
    std::reverse(axes.begin(), axes.end());
    set_axes(axes);
    stack_.repeats = text_.find("\"truncated\": true") == kNowhere;
  }

  const TiffFile& file_;
  const TiffLayout& layout_;
  std::string text_;
  TiffDescription stack_;
};

}  // namespace

TiffDescription describe_stack(const TiffFile& file, const TiffLayout& layout) {
  return Parser(file, layout).parse();
}

}  // namespace daqloop::formats::optical

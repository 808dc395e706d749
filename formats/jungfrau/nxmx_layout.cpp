#include "daqloop/formats/jungfrau/nxmx_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "daqloop/formats/jungfrau/frames.hpp"

namespace daqloop::formats::jungfrau::nxmx {
namespace {

using Filter = Hdf5Chunking::Filter;
using Vector = std::vector<double>;

constexpr std::uint32_t kFormatVersion = 1;
constexpr double kPixelMm = 0.075;
constexpr double kKevAngstrom = 12.398419843;
constexpr std::size_t kChipPixels = 256;
constexpr std::uint32_t kUserMaskBit = 1 << 8;
constexpr const char* kDistanceAxis = "/entry/instrument/detector/transformations/distance";
constexpr const char* kUnknownTime = "1970-01-01T00:00:00Z";

Hdf5Node add_class(const Hdf5Node& parent, const std::string& path, const char* nx_class) {
  Hdf5Node group = parent.add_group(path);
  group.attribute("NX_class", nx_class);
  return group;
}

void add_quantity(const Hdf5Node& group, const char* name, double value, const char* units) {
  const Hdf5Node field = group.add_field(name, value);
  field.attribute("units", units);
  if (std::isnan(value)) field.attribute("description", "Not known");
}

void add_name(const Hdf5Node& group, const std::string& name) {
  group.add_field("name", name.empty() ? "unknown" : name);
}

Hdf5Node add_translation(const Hdf5Node& group, const std::string& name, double length_mm,
                         const Vector& direction, const std::string& depends_on,
                         const Vector& offset_mm = {0, 0, 0}) {
  Hdf5Node axis = group.add_field(name, length_mm);
  axis.attribute("transformation_type", "translation")
      .attribute("units", "mm")
      .attribute("vector", direction)
      .attribute("offset", offset_mm)
      .attribute("offset_units", "mm")
      .attribute("depends_on", depends_on);
  return axis;
}

Hdf5Shape origin_of(std::size_t module, const Detector& detector, const Processing& processing) {
  return {detector.row_of(module) * processing.tile_rows(),
          detector.column_of(module) * processing.tile_columns()};
}

Hdf5Shape module_shape(const Processing& processing) {
  return {processing.tile_rows() - processing.gap_rows,
          processing.tile_columns() - processing.gap_columns};
}

// NeXus has z along the beam and y up, so x points left as the sample sees the detector.
void add_geometry(const Hdf5Node& group, const Detector& detector, const Processing& processing,
                  const Experiment& experiment) {
  const bool has_distance = !std::isnan(experiment.distance_mm);
  add_class(group, "transformations", "NXtransformations");
  const Hdf5Node distance = add_translation(
      group, kDistanceAxis, has_distance ? experiment.distance_mm : 0, {0, 0, 1}, ".");
  if (!has_distance) distance.attribute("description", "Not known");
  group.add_field("depends_on", kDistanceAxis);

  const Hdf5Shape image = image_shape(detector, processing);
  const auto offset_mm = [&](double beam, std::size_t axis, const Hdf5Shape& origin) {
    if (std::isnan(beam)) beam = static_cast<double>(image[axis]) / 2;
    return (beam - static_cast<double>(origin[axis])) * kPixelMm;
  };
  const auto narrow = [](const Hdf5Shape& pair) {
    return std::vector<std::int32_t>(pair.begin(), pair.end());
  };
  for (std::size_t index = 0; index < detector.modules(); ++index) {
    const std::string path = fmt::format("{}/module_{:02}", kDetector, index);
    const std::string corner = path + "/module_offset";
    const Hdf5Node module = add_class(group, path, "NXdetector_module");
    const Hdf5Shape origin = origin_of(index, detector, processing);
    module.add_field("data_origin", narrow(origin));
    module.add_field("data_size", narrow(module_shape(processing)));
    add_translation(module, corner, 0, {1, 0, 0}, kDistanceAxis,
                    {offset_mm(experiment.beam_column, 1, origin),
                     offset_mm(experiment.beam_row, 0, origin), 0});
    add_translation(module, "fast_pixel_direction", kPixelMm, {-1, 0, 0}, corner);
    add_translation(module, "slow_pixel_direction", kPixelMm, {0, -1, 0}, corner);
  }
}

struct Place {
  std::size_t pixel;
  bool is_double;
};

// For each row or column of a module in the image, the pixel that covers it.
std::vector<Place> places_of(std::size_t pixels, DoublePixels double_pixels) {
  std::vector<Place> places;
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const bool is_double = double_pixels != DoublePixels::keep && pixel > 0 && pixel + 1 < pixels &&
                           (pixel + 1) % kChipPixels < 2;
    places.insert(places.end(), is_double ? 2 : 1, {pixel, is_double});
  }
  return places;
}

void add_pixel_mask(const Hdf5Node& file, const Detector& detector, const Processing& processing,
                    std::span<const Calibration> calibration) {
  const Hdf5Node dataset = file.add_chunked(kPixelMask, std::uint32_t{kGap},
                                            {image_shape(detector, processing),
                                             {processing.tile_rows(), processing.tile_columns()},
                                             Filter::deflate});
  const std::vector<Place> rows = places_of(kRows, processing.double_pixels);
  const std::vector<Place> columns = places_of(kColumns, processing.double_pixels);
  const std::uint32_t of_double = processing.double_pixels == DoublePixels::mask ? kUserMaskBit : 0;
  std::vector<std::uint32_t> mask(rows.size() * columns.size());
  for (std::size_t index = 0; index < detector.taken.size(); ++index) {
    const ByteView bits = calibration.empty() ? ByteView() : calibration[index].mask;
    auto next = mask.begin();
    for (const Place& row : rows) {
      for (const Place& column : columns) {
        *next++ = (bits.empty() ? 0 : bits[row.pixel * kColumns + column.pixel]) |
                  (row.is_double || column.is_double ? of_double : 0);
      }
    }
    dataset.write(
        {origin_of(detector.taken[index], detector, processing), module_shape(processing)},
        mask.data());
  }
}

void add_calibration(const Hdf5Node& file, const Detector& detector,
                     std::span<const Calibration> calibration) {
  const Hdf5Node group = add_class(file, kCalibration, "NXcollection");
  const Hdf5Shape plane{1, 1, kRows, kColumns};
  for (const auto& [name, member] : {std::pair{"pedestal_adu", &Calibration::pedestal_adu},
                                     std::pair{"noise_adu", &Calibration::noise_adu}}) {
    const Hdf5Node maps = group.add_chunked(
        name, kInvalid<float>, {{detector.modules(), kStages, kRows, kColumns}, plane});
    for (std::size_t index = 0; index < calibration.size(); ++index) {
      for (std::size_t stage = 0; stage < kStages; ++stage) {
        const std::vector<float>& map = (calibration[index].*member)[stage];
        if (std::all_of(map.begin(), map.end(), [](float adu) { return std::isnan(adu); }))
          continue;
        maps.write({{detector.taken[index], stage, 0, 0}, plane}, map.data());
      }
    }
  }
  const Hdf5Shape one{1, kRows, kColumns};
  const Hdf5Node masks = group.add_chunked(
      "mask", std::uint8_t{kGap}, {{detector.modules(), kRows, kColumns}, one, Filter::deflate});
  const Bytes all_good(kPixels);
  for (std::size_t index = 0; index < calibration.size(); ++index) {
    const Bytes& mask = calibration[index].mask;
    masks.write({{detector.taken[index], 0, 0}, one}, (mask.empty() ? all_good : mask).data());
  }
}

void add_detector(const Hdf5Node& group, const Processing& processing,
                  const Experiment& experiment) {
  const auto frames = static_cast<double>(processing.frames_per_image);
  const Markers markers = markers_of(processing.element());
  group.add_field("description", "JUNGFRAU");
  group.add_field("type", "pixel");
  group.add_field("sensor_material", "Si");
  add_quantity(group, "sensor_thickness", experiment.sensor_thickness_um / 1000, "mm");
  add_quantity(group, "x_pixel_size", kPixelMm, "mm");
  add_quantity(group, "y_pixel_size", kPixelMm, "mm");
  add_quantity(group, "distance", experiment.distance_mm, "mm");
  add_quantity(group, "beam_center_x", experiment.beam_column, "pixel");
  add_quantity(group, "beam_center_y", experiment.beam_row, "pixel");
  add_quantity(group, "count_time", experiment.exposure_s * frames, "s");
  add_quantity(group, "frame_time", experiment.period_s * frames, "s");
  group.add_field("bit_depth_readout", 16);
  group.add_field("bit_depth_image", static_cast<std::int32_t>(8 * processing.element_bytes()));
  group.add_field("saturation_value", markers.most);
  group.add_field("underload_value", markers.least);
  group.add_field("pixel_mask_applied", std::uint8_t{processing.unit != Unit::words});
}

std::string unit_name(Unit unit) {
  return std::array{"words", "adc", "kev", "photons"}.at(static_cast<std::size_t>(unit));
}

void add_processing(const Hdf5Node& file, const Detector& detector, const Processing& processing) {
  const Hdf5Node group = add_class(file, kProcessing, "NXcollection");
  const bool counts = processing.unit == Unit::photons;
  group.add_field("unit", unit_name(processing.unit));
  group.add_field("photon_energy_kev", counts ? processing.photon_energy_kev : double{NAN});
  group.add_field("high_gain", std::uint8_t{processing.high_gain});
  group.add_field("frames_per_image", processing.frames_per_image);
  group.add_field("tracking_frames", processing.tracking_frames);
  group.add_field("double_pixels", std::array{"keep", "split", "mask"}.at(
                                       static_cast<std::size_t>(processing.double_pixels)));
  group.add_field("module_grid", Hdf5Shape{detector.module_rows, detector.module_columns});
  group.add_field("module_gap", Hdf5Shape{processing.gap_rows, processing.gap_columns});
  group.add_field("modules_taken", detector.taken);
}

template <class Value, Value Invalid, Value Least, Value Most>
Markers markers() {
  static constexpr std::array kValues{Invalid, Least, Most};
  return {kValues[0], kValues[1], kValues[2]};
}

template <class Count>
Markers count_markers() {
  return markers<Count, kInvalid<Count>, kInvalid<Count> + 1, kSaturated<Count> - 1>();
}

}  // namespace

Markers markers_of(Element element) {
  if (element == Element::int16) return count_markers<std::int16_t>();
  if (element == Element::int32) return count_markers<std::int32_t>();
  // Only a word in stage 0 rises with the signal, and all markers lie above those.
  if (element == Element::uint16) return markers<std::uint16_t, kLostWord, 0, 0x3FFE>();
  using Limits = std::numeric_limits<float>;
  static constexpr std::array kValues{kInvalid<float>, Limits::lowest(), Limits::max()};
  return {kValues[0], kValues[1], kValues[2]};
}

Hdf5Shape image_shape(const Detector& detector, const Processing& processing) {
  return {detector.module_rows * processing.tile_rows() - processing.gap_rows,
          detector.module_columns * processing.tile_columns() - processing.gap_columns};
}

void start_entry(const Hdf5Node& file) {
  file.attribute("format_version", kFormatVersion)
      .attribute("creator", "daqloop")
      .attribute("default", "entry");
  add_class(file, "entry", "NXentry").attribute("default", "data");
  add_class(file, "entry/data", "NXdata").attribute("signal", "data");
}

void describe(const Hdf5Node& file, const Detector& detector, const Processing& processing,
              const Experiment& experiment, std::span<const Calibration> calibration) {
  start_entry(file);
  file.add_field("entry/definition", "NXmx");
  const Hdf5Node sample = add_class(file, "entry/sample", "NXsample");
  add_name(sample, experiment.sample_name);
  sample.add_field("depends_on", ".");
  add_name(add_class(file, "entry/source", "NXsource"), experiment.source_name);
  add_name(add_class(file, "entry/instrument", "NXinstrument"), experiment.instrument_name);
  add_quantity(add_class(file, "entry/instrument/beam", "NXbeam"), "incident_wavelength",
               kKevAngstrom / experiment.photon_energy_kev, "angstrom");
  const Hdf5Node group = add_class(file, kDetector, "NXdetector");
  add_detector(group, processing, experiment);
  add_geometry(group, detector, processing, experiment);
  add_pixel_mask(file, detector, processing, calibration);
  if (!calibration.empty()) add_calibration(file, detector, calibration);
  add_processing(file, detector, processing);
  add_class(file, kImages, "NXcollection");
}

void label_data(const Hdf5Node& file) {
  const std::string unit = file.open(kProcessing).open("unit").text();
  file.open(kData).attribute("units", unit == "photons" ? "counts"
                                      : unit == "kev"   ? "keV"
                                      : unit == "adc"   ? "ADU"
                                                        : "");
}

void write_times(const Hdf5Node& file, const Experiment& experiment, double duration_s) {
  // In whole seconds; empty if it is not known.
  const auto after = [&](double delay_s) -> std::string {
    std::tm parts{};
    if (!(std::abs(delay_s) < 1e9) ||
        strptime(experiment.start_time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr)
      return {};
    return utc_text(timegm(&parts) + static_cast<std::time_t>(std::floor(delay_s)));
  };
  const std::string start =
      std::floor(experiment.delay_s) == 0 ? experiment.start_time : after(experiment.delay_s);
  const auto add_time = [&](const char* path, const std::string& time) {
    const std::string stand_in = start.empty() ? kUnknownTime : start;
    const Hdf5Node field = file.add_field(path, time.empty() ? stand_in : time);
    if (time.empty()) field.attribute("description", "Not known");
  };
  add_time("entry/start_time", start);
  add_time("entry/end_time_estimated",
           duration_s > 0 ? after(std::ceil(experiment.delay_s + duration_s)) : "");
}

}  // namespace daqloop::formats::jungfrau::nxmx

#include "daqloop/formats/jungfrau/master.hpp"

#include <charconv>
#include <ctime>
#include <nlohmann/json.hpp>

#include "daqloop/formats/text_axis.hpp"
#include "daqloop/formats/text_file.hpp"

namespace daqloop::formats::jungfrau {
namespace {

using Json = nlohmann::json;
using Names = std::initializer_list<std::string_view>;

// The versions differ in the case of some keys, and in the names of others.
class Fields {
 public:
  explicit Fields(const std::filesystem::path& file) : name_(file.string()) {
    try {
      root_ = Json::parse(read_text(file), nullptr, true, true);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      throw InputError("{}: is not JSON: {}", name_, cause.substr(cause.find(' ') + 1, 200));
    }
    if (!root_.is_object()) throw InputError("{}: is not a receiver's master file", name_);
  }

  [[nodiscard]] const Json& find(Names names) const {
    static const Json kNothing;
    for (auto item = root_.begin(); item != root_.end(); ++item) {
      for (const std::string_view name : names) {
        if (lower_case(item.key()) == lower_case(name)) return item.value();
      }
    }
    return kNothing;
  }

  [[nodiscard]] InputError error(std::string_view key, std::string_view cause) const {
    return InputError("{}: \"{}\": {}", name_, key, cause);
  }

  [[nodiscard]] std::uint64_t whole(const Json& value, std::string_view key) const {
    const double number = value.is_number() ? value.get<double>() : -1;
    if (number < 0 || number > 0x1p63 || number != std::floor(number))
      throw error(key, value.is_null() ? "is missing" : "must be a whole number, 0 or more");
    return static_cast<std::uint64_t>(number);
  }

  [[nodiscard]] std::uint64_t count(Names names, std::uint64_t if_absent) const {
    return find(names).is_null() ? if_absent : whole(find(names), *names.begin());
  }

  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> x_and_y(std::string_view key) const {
    const Json& pair = find({key});
    if (!pair.contains("x") || !pair.contains("y")) throw error(key, "must be there, with x and y");
    return {whole(pair["x"], key), whole(pair["y"], key)};
  }

  [[nodiscard]] std::string text(Names names) const {
    const Json& value = find(names);
    if (!value.is_null() && !value.is_string()) throw error(*names.begin(), "must be text");
    return value.is_null() ? "" : std::string(trim(value.get_ref<const std::string&>()));
  }

  [[nodiscard]] double seconds(Names names) const {
    const std::string time = text(names);
    if (time.empty()) return NAN;
    double number = 0;
    const char* end = time.data() + time.size();
    const auto [unit, problem] = std::from_chars(time.data(), end, number);
    const auto unit_ns = time_unit_ns(trim({unit, end}));
    if (problem != std::errc{} || !unit_ns || !std::isfinite(number) || number < 0)
      throw error(*names.begin(), excerpt(time) + " is not a time such as 10us");
    return number * *unit_ns / 1e9;
  }

 private:
  std::string name_;
  Json root_;
};

Detector detector_of(const Fields& fields) {
  const std::string type = fields.text({"Detector Type"});
  if (lower_case(type) != "jungfrau") {
    throw fields.error("Detector Type", type.empty() ? "is missing: this is no master file"
                                                     : excerpt(type) + " is not a JUNGFRAU");
  }
  if (const std::uint64_t rows = fields.count({"Number of rows"}, kRows); rows != kRows) {
    throw fields.error("Number of rows",
                       fmt::format("partial readout ({} of 512 rows) is not supported", rows));
  }
  if (fields.count({"Additional Storage Cells", "Number of Additional Storage Cells"}, 0) > 0)
    throw fields.error("Additional Storage Cells", "storage cells are not supported");

  const auto [columns, rows] = fields.x_and_y("Pixels");
  const std::uint64_t links = fields.count({"Number of UDP Interfaces"}, rows == kRows ? 1 : 2);
  if (links != 1 && links != 2) throw fields.error("Number of UDP Interfaces", "must be 1 or 2");
  if (columns != kColumns || rows != kRows / links) {
    throw fields.error("Pixels", fmt::format("{} x {}, but each of {} port(s) has 1024 x {}",
                                             columns, rows, links, kRows / links));
  }
  const auto [across, down] = fields.x_and_y("Geometry");
  if (across == 0 || down == 0 || down % links != 0 || down / links > kMostModules / across) {
    throw fields.error("Geometry",
                       fmt::format("{} x {} ports are not 1 to {} modules with {} link(s) each",
                                   across, down, kMostModules, links));
  }
  return {.module_rows = down / links, .module_columns = across, .links = links};
}

// Version 7 writes -1 for no ROI, as an unsigned number or not, and version 8 the whole detector.
void refuse_roi(const Fields& fields, const Detector& detector) {
  const Json& found = fields.find({"Receiver Roi", "Receiver Rois"});
  if (found.is_null()) return;
  const auto box = [](const Json& left, const Json& right, const Json& top, const Json& bottom) {
    return Json{{"xmin", left}, {"xmax", right}, {"ymin", top}, {"ymax", bottom}};
  };
  const Json whole =
      box(0, detector.module_columns * kColumns - 1, 0, detector.module_rows * kRows - 1);
  for (const Json& roi : found.is_array() ? found : Json::array({found})) {
    if (roi == whole || roi == box(-1, -1, -1, -1)) continue;
    if (roi == box(UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX)) continue;
    throw fields.error("Receiver Roi", "a receiver ROI is not supported: record whole modules");
  }
}

std::string iso_time(const std::string& stamp) {
  std::tm time{};
  if (strptime(stamp.c_str(), "%a %b %d %H:%M:%S %Y", &time) == nullptr) return {};
  return utc_text(timegm(&time));
}

}  // namespace

Master read_master(const std::filesystem::path& file) {
  const Fields fields(file);
  Master master{.run = Run{.format = "the receiver's files",
                           .detector = detector_of(fields),
                           .has_all_rows = !fields.find({"Number of rows"}).is_null(),
                           .planned_frames = fields.count({"Total Frames"}, 0),
                           .written_frames = fields.count({"Frames in File"}, 0),
                           .exposure_s = fields.seconds({"Exptime", "Exposure Time"}),
                           .period_s = fields.seconds({"Period", "Acquisition Period"}),
                           .end_time = iso_time(fields.text({"Timestamp"}))},
                .frames_per_part = fields.count({"Max Frames Per File"}, 0)};
  Run& run = master.run;
  run.planned_frames = std::max(run.planned_frames, run.written_frames);
  if (run.period_s == 0) run.period_s = NAN;  // A trigger sets the pace, or the readout does.
  refuse_roi(fields, run.detector);
  const std::uint64_t port_bytes = 2 * kPixels / run.detector.links;
  const std::uint64_t bytes = fields.count({"Image Size in bytes", "Image Size"}, port_bytes);
  if (bytes != port_bytes)
    throw fields.error("Image Size", fmt::format("{} bytes, expected {}", bytes, port_bytes));

  if (run.end_time.empty())
    run.notes.emplace_back("Warning: the master file has no Timestamp that can be read.");
  const Json& scan = fields.find({"Scan Parameters"});
  if (scan.is_string() ? scan.get<std::string>().starts_with("[enabled")
                       : scan.contains("enable") && scan["enable"] != 0)
    run.notes.emplace_back("Warning: the run scans a DAC, so one calibration may not fit it all.");
  return master;
}

}  // namespace daqloop::formats::jungfrau

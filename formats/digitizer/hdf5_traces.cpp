#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "daqloop/formats/digitizer/readers.hpp"
#include "daqloop/formats/hdf5_error.hpp"
#include "daqloop/formats/hdf5_handle.hpp"
#include "daqloop/formats/text_axis.hpp"

namespace daqloop::formats::digitizer {
namespace {

constexpr std::size_t kCacheBytes = 64 << 20;
constexpr std::size_t kListedNames = 20;

using Id = Hdf5Handle;

H5T_class_t class_of(hid_t dataset) { return H5Tget_class(Id(H5Dget_type(dataset))); }

// Empty unless it is a dataset of numbers with 1 or 2 dimensions.
std::vector<hsize_t> shape_of(hid_t dataset) {
  const H5T_class_t kind = class_of(dataset);
  const Id space(H5Dget_space(dataset));
  const int rank = H5Sget_simple_extent_ndims(space);
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || rank < 1 || rank > 2) return {};
  std::vector<hsize_t> shape(rank);
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  return shape;
}

struct Candidate {
  std::string name;
  std::vector<hsize_t> shape;
};

// Tables first, since files hold many lists that are not waveforms.
std::vector<Candidate> find_candidates(hid_t file) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* list) {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(list)->push_back(name);
    return herr_t{0};
  };
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &names);
  std::vector<Candidate> found;
  for (const std::string& name : names) {
    const std::vector<hsize_t> shape = shape_of(Id(H5Dopen2(file, name.c_str(), H5P_DEFAULT)));
    if (!shape.empty()) found.push_back({name, shape});
  }
  std::stable_partition(found.begin(), found.end(),
                        [](const Candidate& candidate) { return candidate.shape.size() == 2; });
  return found;
}

std::string in_words(const std::vector<Candidate>& candidates) {
  if (candidates.empty()) return "the file has no dataset of numbers with 1 or 2 dimensions";
  std::string text = "the file has";
  for (std::size_t i = 0; i < std::min(candidates.size(), kListedNames); ++i) {
    text += fmt::format("{} {} ({})", i == 0 ? "" : ",", candidates[i].name,
                        fmt::join(candidates[i].shape, " x "));
  }
  if (candidates.size() <= kListedNames) return text;
  return fmt::format("{} and {} more", text, candidates.size() - kListedNames);
}

// The N of LEGEND's "chN/raw/waveform/values".
std::optional<int> legend_channel(std::string_view name) {
  name = trim(name, "/");
  if (!name.starts_with("ch")) return std::nullopt;
  int channel = 0;
  const char* end = name.data() + name.size();
  const auto [rest, error] = std::from_chars(name.data() + 2, end, channel);
  const bool fits =
      error == std::errc{} && channel >= 0 && std::string_view(rest, end) == "/raw/waveform/values";
  return fits ? std::optional(channel) : std::nullopt;
}

// By channel: LEGEND's waveforms, or else the only table, or else the only list.
std::map<int, std::string> plain_choice(const std::vector<Candidate>& candidates) {
  std::map<int, std::string> names;
  for (const Candidate& candidate : candidates) {
    const std::optional<int> channel = legend_channel(candidate.name);
    if (channel && !names.emplace(*channel, candidate.name).second) return {};
  }
  const bool stands_alone =
      candidates.size() == 1 ||
      (candidates.size() > 1 && candidates[0].shape.size() > candidates[1].shape.size());
  if (names.empty() && stands_alone) names[0] = candidates[0].name;
  return names;
}

std::string units_of(hid_t dataset) {
  const Id attribute(H5Aopen(dataset, "units", H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING) return {};
  if (H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) != 1) return {};
  if (H5Tis_variable_str(type) > 0) {
    char* letters = nullptr;
    if (H5Aread(attribute, type, &letters) < 0 || letters == nullptr) return {};
    std::string units = letters;
    H5free_memory(letters);
    return units;
  }
  char letters[64] = {};
  if (H5Tget_size(type) >= sizeof letters || H5Aread(attribute, type, letters) < 0) return {};
  return std::string(trim(letters));
}

// HDF5 would make up zeros for the parts that were never written.
bool is_stored_whole(hid_t dataset, const std::vector<hsize_t>& shape, std::uint64_t file_bytes) {
  const Id creation(H5Dget_create_plist(dataset));
  const hsize_t stored_bytes = H5Dget_storage_size(dataset);
  if (H5Pget_external_count(creation) != 0 || stored_bytes > file_bytes) return false;
  hsize_t chunk[2] = {1, 1};
  hsize_t parts = stored_bytes / std::max<std::size_t>(H5Tget_size(Id(H5Dget_type(dataset))), 1);
  if (H5Pget_layout(creation) == H5D_CHUNKED) {
    if (H5Pget_chunk(creation, 2, chunk) < 0 || chunk[0] == 0 || chunk[1] == 0) return false;
    if (H5Dget_num_chunks(dataset, Id(H5Dget_space(dataset)), &parts) < 0) return false;
  }
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0) return true;
    parts /= (shape[i] - 1) / chunk[i] + 1;
  }
  return parts > 0;
}

hid_t open_file(const std::string& name) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  // So that a compressed chunk is unpacked once, not once for each trace in it.
  H5Pset_cache(access, 0, 10007, kCacheBytes, 1);
  const hid_t file = H5Fopen(name.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0) throw InputError("{}: cannot open: HDF5 says '{}'", name, last_hdf5_error());
  return file;
}

class Dataset {
 public:
  Dataset(const BinaryFile& file, hid_t root, const std::string& name)
      : place_(fmt::format("{}: dataset '{}'", file.name(), name)),
        values_(H5Dopen2(root, name.c_str(), H5P_DEFAULT)),
        shape_(shape_of(values_)),
        period_{"dt", open_beside(root, name, "dt")},
        start_{"t0", open_beside(root, name, "t0")} {
    if (shape_.empty()) {
      throw InputError("{}: {}; correct input.dataset: {}", place_,
                       values_ < 0 ? "not found" : "not numbers in 1 or 2 dimensions",
                       in_words(find_candidates(root)));
    }
    if (!is_stored_whole(values_, shape_, file.size_bytes())) {
      throw InputError("{}: its shape claims samples that this file does not hold", place_);
    }
    rows_ = shape_.size() == 2 ? shape_[0] : 1;
    if (const auto doubt = doubt_about_shape(rows_, shape_.back())) warnings_.push_back(*doubt);
    const std::string units = units_of(values_);
    if (units == "V" || units == "mV") scale_ = Scale{units == "V" ? 1 : 1e-3};
    prepare(period_);
    prepare(start_);
  }

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  std::optional<Trace> advance() {
    if (next_row_ == rows_ || shape_.back() == 0) return std::nullopt;
    ++next_row_;
    const Trace trace{.sample_count = shape_.back(),
                      .scale = scale_,
                      .period_s = seconds(period_),
                      .start_s = seconds(start_)};
    if (trace.period_s && *trace.period_s <= 0) throw trace_error("'dt' is not above 0");
    return trace;
  }

  [[nodiscard]] Samples fetch(std::uint64_t first, std::size_t count) const {
    if (class_of(values_) == H5T_INTEGER) return read_row<Codes>(H5T_NATIVE_INT64, first, count);
    auto values = read_row<Floats>(H5T_NATIVE_DOUBLE, first, count);
    for (std::size_t i = 0; i < count; ++i) {
      if (std::isfinite(values[i])) continue;
      throw trace_error(fmt::format("sample {} is {}", first + i, values[i]));
    }
    return values;
  }

 private:
  // One time for each trace, or one for all.
  struct Times {
    const char* name;
    Id dataset;
    std::optional<double> unit_ns = {};
    bool shared = false;
  };

  static Id open_beside(hid_t root, const std::string& name, const char* other) {
    const std::string path = name.substr(0, name.rfind('/') + 1) + other;
    return Id(H5Dopen2(root, path.c_str(), H5P_DEFAULT));
  }

  void prepare(Times& times) {
    if (times.dataset < 0) return;
    times.shared = H5Sget_simple_extent_npoints(Id(H5Dget_space(times.dataset))) == 1;
    if (times.shared || shape_of(times.dataset) == std::vector{rows_}) {
      times.unit_ns = time_unit_ns(lower_case(units_of(times.dataset)));
    }
    if (!times.unit_ns) {
      warnings_.push_back(
          fmt::format("'{}' is not used: it needs a unit of time in 'units' and a value for each "
                      "trace",
                      times.name));
    }
  }

  [[nodiscard]] InputError trace_error(std::string_view cause) const {
    return InputError("{}: trace {}: {}", place_, next_row_ - 1, cause);
  }

  void read_values(hid_t dataset, hid_t selection, hid_t type, hsize_t count, void* target) const {
    const Id memory(H5Screate_simple(1, &count, nullptr));
    const Id transfer(H5Pcreate(H5P_DATASET_XFER));
    const auto refuse_clipping = [](H5T_conv_except_t kind, hid_t, hid_t, void*, void*, void*) {
      return kind == H5T_CONV_EXCEPT_RANGE_HI ? H5T_CONV_ABORT : H5T_CONV_UNHANDLED;
    };
    H5Pset_type_conv_cb(transfer, refuse_clipping, nullptr);
    if (H5Dread(dataset, type, memory, selection, transfer, target) < 0) {
      throw trace_error(fmt::format("cannot read: HDF5 says '{}'", last_hdf5_error()));
    }
  }

  [[nodiscard]] std::optional<double> seconds(const Times& times) const {
    if (!times.unit_ns) return std::nullopt;
    const Id space(H5Dget_space(times.dataset));
    const hsize_t row = next_row_ - 1;
    if (!times.shared) H5Sselect_elements(space, H5S_SELECT_SET, 1, &row);
    double value = 0;
    read_values(times.dataset, space, H5T_NATIVE_DOUBLE, 1, &value);
    if (!std::isfinite(value)) throw trace_error(fmt::format("'{}' is {}", times.name, value));
    return value * *times.unit_ns / 1e9;
  }

  template <class Values>
  [[nodiscard]] Values read_row(hid_t type, hsize_t first, hsize_t count) const {
    Values values(count);
    if (count == 0) return values;
    const Id space(H5Dget_space(values_));
    const hsize_t start[] = {next_row_ - 1, first};
    const hsize_t extent[] = {1, count};
    const std::size_t skip = 2 - shape_.size();
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start + skip, nullptr, extent + skip, nullptr);
    read_values(values_, space, type, count, values.data());
    return values;
  }

  std::string place_;
  Id values_;
  std::vector<hsize_t> shape_;
  Times period_;
  Times start_;
  std::optional<Scale> scale_;
  hsize_t rows_ = 0;
  hsize_t next_row_ = 0;
  std::vector<std::string> warnings_;
};

// Opens one dataset at a time, since each has a cache of its own.
class Hdf5Reader : public TraceReader {
 public:
  Hdf5Reader(BinaryFile file, const std::string& name)
      : TraceReader(file.name(), "HDF5"), file_(std::move(file)), root_(open_file(file_.name())) {
    if (name.empty()) {
      choose_datasets();
    } else {
      names_[legend_channel(name).value_or(0)] = name;
    }
    restart();
  }

 private:
  void choose_datasets() {
    const std::vector<Candidate> candidates = find_candidates(root_);
    names_ = plain_choice(candidates);
    if (names_.empty()) {
      throw InputError("{}: set input.dataset to the dataset of waveforms; {}", file_.name(),
                       in_words(candidates));
    }
    const std::string& first = names_.begin()->second;
    if (candidates.size() > 1 && !legend_channel(first)) {
      warn(fmt::format("its only table, '{}', is read; input.dataset names another", first));
    }
  }

  void restart() override {
    current_ = names_.begin();
    dataset_.reset();
  }

  std::optional<Trace> advance() override {
    for (; current_ != names_.end(); ++current_, dataset_.reset()) {
      if (!is_wanted(current_->first)) continue;
      if (!dataset_) {
        dataset_ = std::make_unique<Dataset>(file_, root_, current_->second);
        for (const std::string& warning : dataset_->warnings()) warn(warning);
      }
      if (std::optional<Trace> trace = dataset_->advance()) {
        trace->channel = current_->first;
        return trace;
      }
    }
    return std::nullopt;
  }

  Samples fetch(std::uint64_t first, std::size_t count) override {
    return dataset_->fetch(first, count);
  }

  BinaryFile file_;
  Id root_;
  std::map<int, std::string> names_;  // By channel.
  std::map<int, std::string>::const_iterator current_;
  std::unique_ptr<Dataset> dataset_;
};

}  // namespace

Reader open_hdf5(BinaryFile file, const std::string& dataset) {
  return std::make_unique<Hdf5Reader>(std::move(file), dataset);
}

}  // namespace daqloop::formats::digitizer

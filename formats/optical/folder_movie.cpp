#include <algorithm>
#include <cmath>
#include <map>

#include "daqloop/formats/optical/readers.hpp"
#include "daqloop/formats/text_file.hpp"

namespace daqloop::formats::optical {
namespace {

namespace fs = std::filesystem;

struct Name {
  explicit Name(fs::path file) : path(std::move(file)), text(path.filename().string()) {
    for (const char letter : lower_case(text)) {
      if (letter < '0' || letter > '9') {
        pattern += letter;
        continue;
      }
      if (!pattern.ends_with('/')) {
        pattern += '/';
        numbers.push_back(0);
      }
      numbers.back() = numbers.back() * 10 + (letter - '0');
    }
  }

  fs::path path;
  std::string text;
  std::string pattern;  // In lower case, with a '/' for each number.
  std::vector<std::uint64_t> numbers;
};
using Series = std::vector<Name>;

// Those whose names differ in their numbers only, the longest first.
std::vector<Series> find_series(const fs::path& folder) {
  std::map<std::string, Series> by_pattern;
  std::string hint;
  for (const fs::path& file : files_in(folder)) {
    const std::string extension = extension_of(file);
    if (extension == ".tif" || extension == ".tiff" || extension == ".png") {
      const Name name(file);
      by_pattern[name.pattern].push_back(name);
    } else if (extension == ".rsh" || extension == ".gsd" || extension == ".npy") {
      hint = fmt::format("; to read {}, give that file", file.filename().string());
    }
  }
  if (by_pattern.empty())
    throw InputError("{}: the folder has no TIFF or PNG files{}", folder.string(), hint);
  std::multimap<std::size_t, Series, std::greater<>> by_length;
  for (auto& [pattern, series] : by_pattern) by_length.emplace(series.size(), series);
  std::vector<Series> all;
  all.reserve(by_length.size());
  for (auto& [length, series] : by_length) all.push_back(std::move(series));
  return all;
}

// The first number that varies must count the files. Later ones may be time stamps.
void put_in_order(const fs::path& folder, Series& series, std::vector<std::string>& notes) {
  if (series.size() == 1) return;
  std::sort(series.begin(), series.end(),
            [](const Name& one, const Name& other) { return one.numbers < other.numbers; });
  std::size_t field = 0;
  while (field + 1 < series[0].numbers.size() &&
         series[0].numbers[field] == series.back().numbers[field])
    ++field;
  const auto step_to = [&](std::size_t i) {
    return series[i].numbers.empty() ? 0 : series[i].numbers[field] - series[i - 1].numbers[field];
  };
  std::uint64_t step = step_to(1);
  for (std::size_t i = 1; i < series.size(); ++i) {
    if (step_to(i) == 0) {
      throw InputError(
          "{}: the folder mixes series: no one number counts its files, as {} and {} show; "
          "give each recording or channel a folder of its own",
          folder.string(), series[i - 1].text, series[i].text);
    }
    step = std::min(step, step_to(i));
  }
  for (std::size_t i = 1; i < series.size(); ++i) {
    if (step_to(i) != step) {
      throw InputError(
          "{}: the numbering has a gap between {} and {}; if no frame is missing, renumber the "
          "files",
          folder.string(), series[i - 1].text, series[i].text);
    }
  }
  if (step > 1)
    notes.push_back(
        fmt::format("The files' numbers rise in steps of {}; mind the frame rate.", step));
}

class FolderMovie : public MovieReader {
 public:
  FolderMovie(const fs::path& folder, int channel) : channel_(channel) {
    std::vector<Series> all = find_series(folder);
    // A long recording is often split as run.tif, run_1.tif, run_2.tif.
    if (all.size() == 2 && all[0].size() == 1 && is_first_part(all[0][0], all[1][0]))
      std::swap(all[0], all[1]);
    Series series = std::move(all[0]);
    all.erase(all.begin());
    put_in_order(folder, series, info_.notes);
    const auto first = std::find_if(all.begin(), all.end(), [&](const Series& other) {
      return other.size() == 1 && is_first_part(other[0], series[0]);
    });
    if (first != all.end()) {
      series.insert(series.begin(), first->front());
      all.erase(first);
    }
    leave_out(folder, series, all);
    for (const Name& name : series) add(name.path);
    info_.format = fmt::format("a folder of {} files", info_.format);
    if (series.size() > 1 && info_.frames > series.size()) {
      info_.notes.push_back(fmt::format("The {} stacks from {} to {} are joined as one recording.",
                                        series.size(), series[0].text, series.back().text));
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<Movie> open(const fs::path& path) const {
    if (auto image = open_image(path, channel_, false)) return image;
    throw InputError("{}: empty or damaged: neither a TIFF nor a PNG", path.string());
  }

  [[nodiscard]] bool is_first_part(const Name& name, const Name& next) const {
    if (next.numbers.size() != name.numbers.size() + 1 || next.numbers.back() > 2) return false;
    const std::size_t stem = name.text.rfind('.', name.text.rfind(".ome."));
    return next.text.starts_with(name.text.substr(0, stem)) && open(name.path)->info().frames > 1 &&
           open(next.path)->info().frames > 1;
  }

  void leave_out(const fs::path& folder, const Series& series, const std::vector<Series>& others) {
    if (others.empty()) return;
    if (others[0].size() > 1 || series.size() <= others.size()) {
      throw InputError(
          "{}: the folder mixes series, such as {} and {}; give one file, or a folder with one "
          "numbered series",
          folder.string(), series[0].text, others[0][0].text);
    }
    for (const Series& other : others) {
      info_.notes.push_back(
          fmt::format("{} is left out: it is not named like {}.", other[0].text, series[0].text));
    }
  }

  void add(const fs::path& path) {
    const MovieInfo part = open(path)->info();
    if (info_.files.empty()) {
      info_ = {part.format,   0,  part.rows,  part.columns, part.samples, part.frame_rate_hz,
               part.pixel_mm, {}, info_.notes};
    }
    const auto differs = [](double one, double other) {
      return one > 0 && other > 0 && std::abs(one / other - 1) > 1e-3;
    };
    const char* odd = part.rows != info_.rows || part.columns != info_.columns ? "frame size"
                      : part.samples != info_.samples                          ? "type of sample"
                      : differs(part.frame_rate_hz, info_.frame_rate_hz)       ? "frame rate"
                      : differs(part.pixel_mm, info_.pixel_mm)                 ? "pixel size"
                                                                               : nullptr;
    if (odd != nullptr) {
      throw InputError("{}: its {} differs from that of {}", path.string(), odd,
                       info_.files[0].filename().string());
    }
    for (const std::string& note : part.notes) {
      if (std::count(info_.notes.begin(), info_.notes.end(), note) == 0)
        info_.notes.push_back(note);
    }
    info_.files.push_back(path);
    starts_.push_back(info_.frames += part.frames);
  }

  void fetch(std::size_t frame, std::span<double> samples) override {
    const std::size_t index =
        std::upper_bound(starts_.begin(), starts_.end(), frame) - starts_.begin() - 1;
    if (!part_ || index != part_index_) {
      std::unique_ptr<Movie> part = open(info_.files[index]);
      const MovieInfo& now = part->info();
      if (now.frames != starts_[index + 1] - starts_[index] ||
          now.rows * now.columns != samples.size()) {
        throw InputError("{}: changed while it was read", info_.files[index].string());
      }
      part_ = std::move(part);
      part_index_ = index;
    }
    part_->read(frame - starts_[index], samples);
  }

  int channel_;
  std::vector<std::size_t> starts_{0};  // Each file's first frame, and the end.
  std::unique_ptr<Movie> part_;         // Only one file is open at a time.
  std::size_t part_index_ = 0;
};

}  // namespace

std::unique_ptr<Movie> open_folder(const fs::path& folder, int channel) {
  return std::make_unique<FolderMovie>(folder, channel);
}

}  // namespace daqloop::formats::optical

// The files that instruments write.
#include <lzma.h>

#include <cmath>

#include "daqloop/formats/jungfrau/frames.hpp"
#include "daqloop/formats/jungfrau/maps.hpp"
#include "daqloop/formats/optical/movie.hpp"
#include "daqloop/formats/tcspc/recording.hpp"
#include "formats/digitizer/files.hpp"
#include "formats/jungfrau/run_files.hpp"
#include "formats/optical/image_bytes.hpp"
#include "formats/tcspc/picoquant_files.hpp"
#include "formats/tcspc/sdt_files.hpp"
#include "fuzz/hdf5_layout.hpp"
#include "fuzz/target.hpp"

namespace daqloop::fuzz {
namespace {

namespace fs = std::filesystem;
namespace traces = formats::digitizer;

void read_decays(std::string_view input, const fs::path& folder) {
  const std::size_t choice = take_choice(input);
  formats::tcspc::Selection selection{.pixel_binning = 1 + (choice & 1),
                                      .delay_binning = 1 + (choice & 2),
                                      .ignore_scan = (choice & 4) != 0};
  if ((choice & 8) != 0) selection.curve = 1;
  if ((choice & 16) != 0) selection.channel = 0;
  if ((choice & 32) != 0) selection.frames = selection.first_frame = 1;
  if ((choice & 64) != 0) selection.bin_width_ns = 0.02;
  const auto recording = read_recording(saved(folder / "decay", input), selection);
  require(!recording.counts.empty() && recording.whole_bins <= recording.bins &&
              recording.counts.size() == recording.rows * recording.columns * recording.bins,
          "the counts fill their shape");
  require(std::isfinite(recording.bin_width_ns) && recording.bin_width_ns > 0,
          "the bins have a width");
}

Seeds picoquant_seeds() {
  Seeds seeds{test::phu_file({{9, 4, 1}, {8, 3, 2, 1}})};
  for (const std::int64_t type : {test::kPicoHarpT3, test::kHydraHarp1T3, test::kHydraHarp2T3}) {
    test::PtuFile file = test::PtuFile::image(2, 3, type);
    for (const std::uint64_t start : {0, 5000}) {
      file.line(start + 10, {5, 50});
      file.line(start + 2000, {70});
      file.marker(start + 2200, test::PtuFile::kFrame);
    }
    seeds.push_back(file.bytes());
  }
  return after(0, seeds);
}

Seeds sdt_seeds() {
  const test::SdtBlock plain = test::sdt_block(std::vector<std::uint16_t>(24, 3));
  Seeds seeds{test::SdtFile{{test::sdt_block<double>({9, 4, 2, 1}), plain}}.bytes()};
  for (const auto& block : {plain, zipped(plain), zipped(plain, true), in_lz4(plain)})
    seeds.push_back(test::SdtFile{{block}, 4, 2, 3}.bytes());
  return after(0, seeds);
}

void read_traces(const fs::path& file) {
  const auto reader = traces::open_traces(file);
  std::uint64_t all_samples = 0;
  while (const auto trace = reader->next()) {
    all_samples += trace->sample_count;
    require(trace->sample_count > 0 && all_samples <= fs::file_size(file),
            "a file gives no more samples than it holds");
    for (std::uint64_t left = trace->sample_count; left > 0;) {
      const auto check = [](const auto& samples) {
        for (const auto sample : samples) require(std::isfinite(sample), "samples are finite");
        return samples.size();
      };
      const std::size_t count = std::visit(check, reader->read(61));
      require(count > 0 && count <= left, "a trace has the samples that it states");
      left -= count;
    }
  }
}

void read_waveforms(std::string_view input, const fs::path& folder) {
  const char* name = std::array{"a.dat", "a.bin", "a.trc", "a.i16"}[take_choice(input) % 4];
  read_traces(saved(folder / name, input));
}

Seeds waveform_seeds() {
  using traces::kRows;
  return after(0, {traces::wavedump_file()}) +
         after(1, {traces::wavedump2_event({kRows[0]}), traces::wavedump2_event(kRows),
                   traces::compass_file(8), traces::compass_file(15)}) +
         after(2, {traces::lecroy_file<std::int8_t>(kRows, false),
                   traces::lecroy_file<std::int16_t>({kRows[0]}, true)}) +
         after(3, {"abcd"});
}

void read_text(std::string_view input, const fs::path& folder) {
  if (take_choice(input) % 2 == 0) return read_decays(input, folder);
  read_traces(saved(folder / "a.csv", input));
}

Seeds text_seeds() {
  const std::string table = "My decay\r\nTime (ns);Counts\r\n0,1;900\r\n\r\n0,2;400\r\n0,3;100\r\n";
  std::string wide = "\xFF\xFE";
  for (const char letter : table) wide += {letter, '\0'};
  return after(0, after(0, {table, wide,
                            "#PicoHarp 300  Histogram Data\n#channels per curve\n2\n#display curve "
                            "no.\n0\t1\t\n#ns/channel\n0.004\t0.016\t\n#counts\n1\t9\t\n2\t4\t\n",
                            "Title : a\nVersion : 1  920 M\n\n*BLOCK 1 Decay  ( Time[ps]  "
                            "No_of_photons )\n0 8\n20 3\n40 2\n*END\n"})) +
         after(1, {traces::kWaveDumpText, traces::kLecroyText, traces::kFiveColumnText,
                   traces::kRigolText, traces::kTektronixText});
}

void read_movie(const fs::path& path, std::size_t choice) {
  using Options = formats::optical::MovieOptions;
  const auto movie = formats::optical::open_movie(
      path, {static_cast<Options::Axes>(choice / 4 % 3), static_cast<int>(choice % 4) - 1});
  const formats::optical::MovieInfo& info = movie->info();
  require(info.frames > 0 && info.rows > 0 && info.columns > 0, "a video has a pixel");
  for (const double scale : {info.frame_rate_hz, info.pixel_mm})
    require(std::isfinite(scale) && scale >= 0, "a video's scales are numbers");
  require(info.rows <= std::size_t{4096} * 4096 / info.columns, "a small file has no huge frame");
  std::vector<double> samples(info.rows * info.columns);
  for (const std::size_t frame : {std::size_t{0}, info.frames - 1, info.frames / 2})
    movie->read(frame, samples);
}

void read_npy(std::string_view input, const fs::path& folder) {
  const std::size_t choice = take_choice(input);
  const fs::path file = saved(folder / "a.npy", input);
  choice % 2 == 0 ? read_traces(file) : read_movie(file, choice / 2);
}

Seeds npy_seeds() {
  const std::string data(96, 1);
  return after(0, {traces::npy_file("<i2", "(2, 24)", data),
                   traces::npy_file(">f8", "(3, 4)", data, true, 2)}) +
         after(1, {traces::npy_file("|u1", "(8, 3, 4)", data),
                   traces::npy_file(">f2", "(4, 3, 4)", data, true, 3)});
}

// Several parts are a folder's frames.
void read_images(std::string_view input, const fs::path& folder) {
  const std::size_t choice = take_choice(input);
  const std::vector<std::string_view> parts = parts_of(input);
  for (std::size_t i = 0; i < parts.size(); ++i)
    saved(folder / fmt::format("frame{}.tif", i), parts[i]);
  read_movie(parts.size() > 1 ? folder : folder / "frame0.tif", choice);
}

Seeds image_seeds() {
  using test::tiff_bytes;
  const test::Page plain{{{256, {2}}, {258, {16}}, {282, {72, 1}}, {283, {72, 1}}}, {"abcd"}};
  Seeds seeds{
      tiff_bytes({plain, plain}, true, true),
      tiff_bytes({{{{256, {3}}, {259, {8}}}, {test::deflated("abc")}}}),
      tiff_bytes({{{{256, {3}}, {259, {5}}}, {"\x80\x01\x40\xa0\x58\x08"}}}),
      tiff_bytes({{{{322, {16}}, {323, {16}}}, {std::string(256, 7)}}}),
      tiff_bytes({{{{262, {2}}, {277, {3}}, {284, {2}}}, {"a", "b", "c"}}}),
      tiff_bytes({{{{256, {2}}, {258, {1}}, {262, {3}}, {320, {1, 2, 1, 2, 1, 2}}}, {"\x80"}}}),
      tiff_bytes({{{{33629, {0, 0}}}, {"a"}}}) + "b",
      test::png_bytes(2, 16, 0, {"abcd"}),
      joined({tiff_bytes({plain}), tiff_bytes({plain})})};
  for (const char* description :
       {"ImageJ=1\nimages=4\nchannels=2\nframes=2\nunit=micron\nfinterval=4\ntunit=ms\n",
        R"({"shape": [2, 2, 1, 2], "axes": "CTYX"})",
        R"(<?xml version="1.0"?><OME xmlns="x"><Image><Pixels SizeC="2" SizeT="2" SizeZ="1" )"
        R"(DimensionOrder="XYCZT" TimeIncrement="1E-3" PhysicalSizeX="70"><TiffData IFD="0"/>)"
        R"(</Pixels></Image></OME>)"})
    seeds.push_back(tiff_bytes({{plain.tags, plain.blocks, description}, plain, plain, plain}));
  return after(1, seeds);
}

void read_scimedia(std::string_view input, const fs::path& folder) {
  const std::size_t choice = take_choice(input);
  const std::vector<std::string_view> parts = parts_of(input, 3);
  if (choice % 2 == 1) {
    if (!parts[0].empty()) saved(folder / "g.gsh", parts[0]);
    return read_movie(saved(folder / "g.gsd", parts[1]), choice / 2);
  }
  saved(folder / "r.rsm", parts[1]);
  saved(folder / "r(0).rsd", parts[2]);
  read_movie(saved(folder / "r.rsh", parts[0]), choice / 2);
}

Seeds scimedia_seeds() {
  std::string gsd(256, 0);
  for (const int word : {4, 2, 1, 0, 2, 2}) test::append(gsd, static_cast<std::int16_t>(word));
  gsd.resize(972);
  gsd.append(48, 1);
  return after(2, {joined({"//UltimaExp\r\n//x=4/y=2/lskp=1/rskp=1/blk=2\r\nsample_time=0.5msec\r\n"
                           "page_frames=2\r\ndual_cam=0\r\nData-File-List\r\nr.rsm\r\nr(0).rsd\r\n",
                           std::string(16, 1), std::string(32, 2)})}) +
         after(1, {joined({"Frame Size = 2\r\nSampling Time = 2.00msec\r\n", gsd}),
                   joined({"Number of frames: 2\nFrame rate (Hz): 500,0\n", gsd})});
}

// Each piece of `heads` is followed by a hole, as frames and maps are too large to vary.
fs::path saved_with_holes(const fs::path& file, std::string_view heads, std::size_t head_bytes,
                          std::size_t hole_bytes) {
  std::size_t size_bytes = 0;
  std::ofstream stream(file, std::ios::binary);
  for (std::size_t at = 0; at < std::min(heads.size(), 8 * head_bytes); at += head_bytes) {
    const std::string_view head = heads.substr(at, head_bytes);
    stream.seekp(static_cast<std::streamoff>(size_bytes)) << head;
    size_bytes += head.size() + hole_bytes;
  }
  stream.close();
  fs::resize_file(file, size_bytes);
  return file;
}

void read_frames(const fs::path& file) {
  const auto reader = formats::jungfrau::open_frames(file, {});
  static std::vector<std::uint16_t> words(jungfrau::kPixels);
  std::size_t frames = 0;
  for (jungfrau::FrameInfo frame; reader->advance(frame);) {
    require(++frames <= 16, "a run gives no more frames than it holds");
    require(frame.caught.size() == reader->run().detector.modules(),
            "each module is accounted for");
    reader->read(frame.caught.size() - 1, words);
  }
}

void read_maps(formats::jungfrau::MapFile& maps) {
  require(maps.plane(maps.planes - 1).size() == jungfrau::kPixels, "a map is whole");
  require(maps.noise(maps.planes - 1).size() % jungfrau::kPixels == 0, "its noise is whole");
  if (maps.modules > 0)
    require(maps.mask(maps.modules - 1).size() % jungfrau::kPixels == 0, "its mask is whole");
}

void read_jungfrau(std::string_view input, const fs::path& folder) {
  constexpr std::size_t kFrameBytes = 2 * jungfrau::kPixels;
  const std::size_t choice = take_choice(input) % 5;
  if (choice == 4) return read_maps(*formats::jungfrau::open_gains(saved(folder / "a.xz", input)));
  if (choice == 2)
    return read_frames(saved_with_holes(folder / "a_000000.dat", input, 16, kFrameBytes));
  if (choice == 3) {
    return read_maps(*formats::jungfrau::open_gains(
        saved_with_holes(folder / "gains.bin", input, 1024, 4 * kFrameBytes - 1024)));
  }
  const std::vector<std::string_view> parts = parts_of(input, 3);
  const fs::path port = saved_with_holes(folder / "a_d0_f0_7.raw", parts[1], 112, kFrameBytes / 2);
  saved_with_holes(folder / "a_d1_f0_7.raw", parts[2], 112, kFrameBytes / 2);
  read_frames(choice == 0 ? saved(folder / "a_master_7.json", parts[0]) : port);
}

std::string packed_gains() {
  const std::string plain = test::bytes_of(std::vector<double>(jungfrau::kPixels, 41));
  std::string packed(4096, 0);
  std::size_t size_bytes = 0;
  lzma_easy_buffer_encode(
      0, LZMA_CHECK_NONE, nullptr, reinterpret_cast<const std::uint8_t*>(plain.data()),
      plain.size(), reinterpret_cast<std::uint8_t*>(packed.data()), &size_bytes, packed.size());
  return packed.substr(0, size_bytes);
}

Seeds jungfrau_seeds() {
  Seeds parts(3);
  const TemporaryFolder folder;
  const test::RunFiles run{.change = [&](const test::PortFrame& frame) {
    parts[1 + frame.port] += frame.bytes().substr(0, 112);
  }};
  parts[0] = read_file(run.write(folder.path()));
  return {'\0' + joined(parts), '\1' + joined({"", parts[1], parts[2]}),
          '\2' + test::bytes_of<std::uint64_t>({10, 99, 11, 99}),
          '\3' + test::bytes_of(std::vector<double>(128, 41)), '\4' + packed_gains()};
}

void read_hdf5(std::string_view input, const fs::path& folder) {
  const std::size_t choice = take_choice(input) % 3;
  const fs::path file = saved_as_hdf5(folder / "a.h5", input);
  if (choice == 0) return read_traces(file);
  read_maps(
      *(choice == 1 ? formats::jungfrau::open_gains : formats::jungfrau::open_pedestals)(file));
}

Seeds hdf5_seeds() {
  return after(0, {"ch3/raw/waveform/values 1 1 - 9 3 20\nch3/raw/waveform/dt 2 0 ns 16 3\n"
                   "ch3/raw/waveform/t0 11 0 us 0\nch4/raw/waveform/values 0 0 - 9 1 20\n",
                   "volts 3 0 mV 0.5 4 30\nnames 6 0 - 0 4\nlist 4 3 - 1 8\n"}) +
         after(1, {"gains 2 2 - 41 4 1024 1024\npixel_mask 5 2 - 1 1024 1024\n"}) +
         after(2, {"entry/instrument/detector/calibration/pedestal_adu 3 2 - 900 1 3 512 1024\n"
                   "entry/instrument/detector/calibration/noise_adu 3 2 - 9 1 3 512 1024\n"
                   "entry/processing/high_gain 5 0 - 1\nentry/instrument/detector/count_time 2 0 s "
                   "1\n"});
}

}  // namespace

std::vector<Target> recording_targets() {
  return {{"picoquant", picoquant_seeds, read_decays},
          {"sdt", sdt_seeds, read_decays},
          {"waveforms", waveform_seeds, read_waveforms},
          {"text_tables", text_seeds, read_text},
          {"npy", npy_seeds, read_npy},
          {"images", image_seeds, read_images},
          {"scimedia", scimedia_seeds, read_scimedia},
          {"jungfrau_files", jungfrau_seeds, read_jungfrau},
          {"hdf5", hdf5_seeds, read_hdf5}};
}

}  // namespace daqloop::fuzz

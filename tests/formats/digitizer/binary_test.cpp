#include <cmath>

#include "daqloop/core/random.hpp"
#include "formats/digitizer/files.hpp"
#include "formats/hdf5_files.hpp"

namespace daqloop::formats::digitizer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(WaveDump, KeepsWholeEventsWhereverTheLastIsCut) {
  const Contents whole = read_bytes("wave5.dat", wavedump_file());
  ASSERT_EQ(whole.rows, kRows);
  EXPECT_TRUE(whole.codes && whole.warnings.empty() && !whole.traces[1].period_s);
  EXPECT_EQ(whole.traces[1].channel, 5);
  EXPECT_EQ(whole.traces[1].timestamp, 4'000'000'000U);
  for (std::size_t length = 1; length < 64; ++length) {
    SCOPED_TRACE(length);
    const std::string bytes = wavedump_file().substr(0, length);
    if (length < 32) {
      EXPECT_THAT(refusal("wave5.dat", bytes),
                  HasSubstr(length < 24 ? "byte 0: truncated" : "byte 24: truncated"));
      continue;
    }
    const Contents cut = read_bytes("wave5.dat", bytes);
    EXPECT_EQ(cut.rows, Rows{kRows[0]});
    EXPECT_EQ(cut.warnings.size(), length > 32 ? 1U : 0U);
  }
}

TEST(WaveDump, RefusesADamagedSizeBareSamplesAndFloats) {
  std::string bytes = wavedump_file();
  test::put<std::uint32_t>(bytes, 32, 0xffff'fff0);
  EXPECT_THAT(refusal("w.dat", bytes), HasSubstr("w.dat: byte 32: truncated or damaged"));
  const Rows bare{Floats(40, 50)};
  EXPECT_THAT(refusal("w.dat", packed<std::uint16_t>(bare)), HasSubstr("without headers"));
  EXPECT_EQ(read_bytes("w.dat", packed<std::uint16_t>(bare), {Format::kUint16}).rows, bare);
  const std::string header = packed<std::uint32_t>({{184, 0, 0, 0, 0, 0}});
  EXPECT_THAT(refusal("w.dat", header + packed<float>(bare)), HasSubstr("x742"));
}

TEST(WaveDump2, TellsOneChannelFromSeveral) {
  const Contents several = read_bytes("w.bin", wavedump2_event(kRows) + wavedump2_event(kRows));
  ASSERT_EQ(several.rows, (Rows{kRows[0], kRows[1], kRows[0], kRows[1]}));
  EXPECT_FALSE(several.codes);
  EXPECT_EQ(several.traces[2].channel, 0);
  EXPECT_EQ(several.traces[3].channel, 1);
  EXPECT_EQ(several.traces[3].period_s, 8e-9);
  EXPECT_EQ(several.traces[3].timestamp, 0x1'0000'0007U);
  for (const double first : {0.0, -1.5, 3.0}) {
    const Floats row{first, 1, 2, 3};
    EXPECT_EQ(read_bytes("w.bin", wavedump2_event({row}) + wavedump2_event({row})).rows,
              (Rows{row, row}));
  }
}

TEST(Compass, ReadsEveryChoiceOfEnergies) {
  for (int flags = 8; flags < 16; ++flags) {
    const Contents contents = read_bytes("run.BIN", compass_file(flags));
    ASSERT_EQ(contents.rows, kRows) << flags;
    EXPECT_EQ(contents.traces[1].channel, 1);
    EXPECT_EQ(contents.traces[1].trigger_s, 5.0);
  }
  EXPECT_THAT(refusal("run.BIN", compass_file(5)), HasSubstr("without waveforms"));
}

TEST(Lecroy, PutsSampleZeroExactlyAtTheOffsetInEveryLayout) {
  for (const bool big_endian : {false, true}) {
    for (const Rows& rows : {Rows{{-128, 127, 0, -1}}, kRows}) {
      for (const std::string& bytes : {lecroy_file<std::int8_t>(rows, big_endian),
                                       lecroy_file<std::int16_t>(rows, big_endian)}) {
        const Contents contents = read_bytes("any.name", bytes);
        ASSERT_EQ(contents.rows, rows);
        const Trace& trace = contents.traces[0];
        EXPECT_EQ(trace.start_s, -1.2345e-7);
        EXPECT_EQ(trace.period_s, 1e-9);
        EXPECT_EQ(trace.channel, 3);
        EXPECT_EQ(trace.scale.value().gain_v, 0.5);
        EXPECT_EQ(trace.scale.value().offset_v, -2);
        if (rows.size() == 1) continue;
        EXPECT_EQ(contents.traces[1].start_s, -1.24e-7);
        EXPECT_EQ(contents.traces[1].trigger_s, 0.25);
      }
    }
  }
}

template <class Number>
void expect_npy_reads(const std::string& type, double extreme) {
  const Rows rows{{1, extreme, 3}, {4, 5, 6}};
  const Rows columns{{1, 4}, {extreme, 5}, {3, 6}};
  for (const bool big : {false, true}) {
    const std::string name = (big ? ">" : "<") + type;
    SCOPED_TRACE(name);
    const Contents contents = read_bytes("a", npy_file(name, "(2, 3)", packed<Number>(rows, big)));
    EXPECT_EQ(contents.rows, rows);
    EXPECT_EQ(contents.codes, type[0] != 'f');
    EXPECT_EQ(read_bytes("a", npy_file(name, "(2, 3)", packed<Number>(columns, big), true, 2)).rows,
              rows);
  }
}

TEST(Npy, ReadsEveryTypeOrderAndEndianness) {
  expect_npy_reads<std::int8_t>("i1", -128);
  expect_npy_reads<std::uint8_t>("u1", 255);
  expect_npy_reads<std::int16_t>("i2", -32768);
  expect_npy_reads<std::uint16_t>("u2", 65535);
  expect_npy_reads<std::int32_t>("i4", -2e9);
  expect_npy_reads<std::uint32_t>("u4", 4e9);
  expect_npy_reads<std::int64_t>("i8", -1e15);
  expect_npy_reads<std::uint64_t>("u8", 1e15);
  expect_npy_reads<float>("f4", -0.375);
  expect_npy_reads<double>("f8", 0.1);
  EXPECT_EQ(read_bytes("a", npy_file("|u1", "(2,)", "AB")).rows, (Rows{{65, 66}}));
  EXPECT_THAT(read_bytes("a", npy_file("|u1", "(2, 1)", "AB")).warnings,
              ElementsAre(HasSubstr("transpose")));
}

TEST(Npy, ReadsFortranArraysLargerThanItsBuffer) {
  for (const auto& [rows, columns] : {std::pair(2, 550'000), std::pair(1100, 1000)}) {
    std::string data;
    Rows expected(rows, Floats(columns));
    for (int i = 0; i < rows * columns; ++i) test::append(data, expected[i % rows][i / rows] = i);
    const std::string bytes = npy_file("<f8", fmt::format("({}, {})", rows, columns), data, true);
    EXPECT_TRUE(read_all(test::Scratch().write("a.npy", bytes), {}, 999).rows == expected) << rows;
  }
}

TEST(Npy, RefusesWhatIsNoWaveform) {
  const std::string data = packed<double>({{1, NAN}});
  EXPECT_THAT(refusal("a", npy_file("<f8", "(2,)", data)), HasSubstr("nan is not a usable"));
  EXPECT_THAT(refusal("a", npy_file("<c8", "(2,)", data)), HasSubstr("'<c8' is not supported"));
  EXPECT_THAT(refusal("a", npy_file("<f8", "(1, 1, 2)", data)), HasSubstr("3 dimensions"));
  EXPECT_THAT(refusal("a", npy_file("<f8", "(99999999999,)", data)), HasSubstr("truncated"));
  EXPECT_THAT(refusal("a", npy_file("<f8", "(4294967296, 4294967296)", data)), HasSubstr("larger"));
  EXPECT_THAT(refusal("a", npy_file("<f8", "(99999999999, 0)", "")), HasSubstr("no samples"));
}

TEST(WaveformFormat, IsNeverGuessed) {
  const Rows rows{{-13587, 32767, 0, -1}};  // The first reads as CoMPASS's 0xCAED.
  EXPECT_EQ(read_bytes("a.i16", packed<std::int16_t>(rows)).rows, rows);
  const std::string bare = packed<std::int16_t>(kRows) + packed<std::int16_t>(kRows);
  EXPECT_THAT(refusal("a", bare), HasSubstr("set input.format"));
  EXPECT_THAT(refusal("a.bin", bare), HasSubstr("set input.format"));
  EXPECT_THAT(refusal("a.raw", bare + "x"), HasSubstr("byte 32: the file ends within a sample"));
  EXPECT_THAT(refusal("a", npy_file("|u1", "(2,)", "AB"), {Format::kInt16}),
              HasSubstr("signature"));
  EXPECT_THAT(refusal("a.raw", bare, {.dataset = "x"}), HasSubstr("not an HDF5 file"));
  EXPECT_THAT(refusal("a.raw", ""), HasSubstr("empty"));
}

TEST(TraceReader, SkipsSamplesLeftUnread) {
  const test::Scratch scratch;
  const auto reader = open_traces(scratch.write("w.dat", wavedump_file()));
  ASSERT_TRUE(reader->next());
  EXPECT_EQ(std::get<Codes>(reader->read(1)), Codes{1});
  ASSERT_TRUE(reader->next());
  EXPECT_EQ(std::get<Codes>(reader->read(99)), (Codes{5, 6, 70, 8}));
  EXPECT_FALSE(reader->next());
  EXPECT_FALSE(reader->next());
}

TEST(TraceReader, RewindsToOneChannel) {
  const test::Scratch scratch;
  const auto reader = open_traces(scratch.write("a.bin", compass_file(8)));
  for (const int channel : {1, 0, 1}) {
    reader->rewind(channel);
    EXPECT_EQ(reader->next().value().channel, channel);
    reader->skip(3);
    EXPECT_EQ(std::get<Codes>(reader->read(99)), Codes{channel == 0 ? 4 : 8});
    EXPECT_FALSE(reader->next());
  }
}

TEST(WaveformFormat, TakesNoWaveDumpSizeForTheWordOfCompass) {
  const Rows rows{Floats((0xcae8 - 24) / 2, 7)};
  const std::string header = packed<std::uint32_t>({{0xcae8, 0, 0, 0, 0, 0}});
  EXPECT_EQ(read_bytes("w.dat", header + packed<std::uint16_t>(rows)).rows, rows);
}

TEST(Hdf5Traces, NeedsNoNameWhereTheChoiceIsPlain) {
  const test::Scratch scratch;
  const auto read = [&](const std::vector<std::string>& tables) {
    std::vector<Array> arrays{{.path = "list", .shape = {2}, .values = Floats{8, 9}}};
    for (const std::string& name : tables) {
      arrays.push_back({name, {1, 2}, Floats{1, static_cast<double>(arrays.size())}});
    }
    write_hdf5(scratch.path("a.h5"), arrays);
    return read_all(scratch.path("a.h5"));
  };
  EXPECT_EQ(read({}).rows, (Rows{{8, 9}}));
  EXPECT_EQ(read({"table"}).rows, (Rows{{1, 1}}));
  const Contents legend = read({"ch10/raw/waveform/values", "ch9/raw/waveform/values", "other"});
  ASSERT_EQ(legend.rows, (Rows{{1, 2}, {1, 1}}));
  EXPECT_EQ(legend.traces[1].channel, 10);
  EXPECT_THAT(
      test::input_error([&] {
        read({"a", "b"});
      }),
      HasSubstr("set input.dataset to the dataset of waveforms; the file has a (1 x 2), b"));
}

TEST(Hdf5Traces, ReadsTheNamedDatasetOrListsTheCandidates) {
  const test::Scratch scratch;
  const auto path = scratch.path("a.h5");
  const std::vector<Array> arrays{
      {.path = "a/values",
       .shape = {2, 4},
       .values = std::vector<std::uint32_t>{1, 20, 3, 4, 5, 6, 70, 8}},
      {.path = "a/dt", .shape = {2}, .values = Floats{16, 16}},
      {.path = "huge", .shape = {1}, .values = std::vector<std::uint64_t>{~0ULL}},
      {.path = "volts", .shape = {2}, .values = Floats{0.5, -0.25}}};
  write_hdf5(path, arrays);
  const Contents table = read_all(path, {.dataset = "a/values"});
  ASSERT_EQ(table.rows, kRows);
  EXPECT_TRUE(table.codes && !table.traces[0].period_s);
  EXPECT_THAT(table.warnings, ElementsAre(HasSubstr("'dt' is not used")));
  EXPECT_EQ(read_all(path, {.dataset = "/volts"}).rows, (Rows{{0.5, -0.25}}));
  for (const char* name : {"a", "wrong/name"}) {
    EXPECT_THAT(test::input_error([&] { read_all(path, {.dataset = name}); }),
                HasSubstr("the file has a/values (2 x 4), a/dt (2)"));
  }
  EXPECT_THAT(test::input_error([&] { read_all(path, {.dataset = "huge"}); }),
              HasSubstr("trace 0: cannot read"));

  std::string bytes = read_file(path, 1 << 20);
  for (std::size_t length = 1; length < bytes.size(); length += 97) {
    EXPECT_THAT(refusal("a.h5", bytes.substr(0, length), {.dataset = "a/values"}),
                HasSubstr("a.h5: "));
  }
  const std::size_t shape = bytes.find(packed<std::uint64_t>({{2, 4, 2, 4}}));
  ASSERT_NE(shape, std::string::npos);
  bytes.replace(shape, 32, packed<std::uint64_t>({{2, 4e12, 2, 4e12}}));
  EXPECT_THAT(refusal("a.h5", bytes, {.dataset = "a/values"}), HasSubstr("does not hold"));
}

TEST(DamagedWaveforms, AreReadOrRefusedByName) {
  const std::pair<std::string, std::string> files[] = {
      {"a.dat", wavedump_file()},
      {"a.bin", wavedump2_event(kRows) + wavedump2_event(kRows)},
      {"b.bin", compass_file(15)},
      {"a.trc", lecroy_file<std::int16_t>(kRows, true)},
      {"a.npy", npy_file("<f4", "(2, 4)", packed<float>(kRows), true)},
      {"wave.txt", kWaveDumpText},
      {"lecroy.csv", kLecroyText},
      {"five.csv", kFiveColumnText},
      {"rigol.csv", kRigolText},
      {"tektronix.csv", kTektronixText}};
  const test::Scratch scratch;
  for (const auto& file : files) {
    SCOPED_TRACE(file.first);
    const auto is_refused = [&](const std::string& bytes) {
      const auto error = test::input_error([&] { read_all(scratch.write(file.first, bytes)); });
      EXPECT_TRUE(error.empty() || error.find(file.first + ": ") != std::string::npos) << error;
      return !error.empty();
    };
    const bool states_length = file.first == "a.trc" || file.first == "a.npy";
    for (std::size_t length = 0; length < file.second.size(); ++length) {
      EXPECT_TRUE(is_refused(file.second.substr(0, length)) || !states_length) << length;
    }
    Random random(1, file.first);
    for (int round = 0; round < 400; ++round) {
      std::string bytes = file.second;
      for (int i = 0; i <= round % 3; ++i) {
        const char other = bytes[random.below(bytes.size())];
        bytes[random.below(bytes.size())] = round % 2 ? other : static_cast<char>(random.bits());
      }
      is_refused(bytes);
    }
  }
}

}  // namespace
}  // namespace daqloop::formats::digitizer

#include "daqloop/formats/npy.hpp"

#include <algorithm>
#include <charconv>

#include "daqloop/formats/text_file.hpp"

namespace daqloop::formats {
namespace {

constexpr std::uint64_t kLimitHeaderBytes = 1 << 20;
constexpr std::size_t kNowhere = std::string_view::npos;

// The Python dictionary that describes the array.
class Dictionary {
 public:
  Dictionary(BinaryFile& file, std::uint64_t offset, std::uint64_t length)
      : file_(file), offset_(offset) {
    if (length > kLimitHeaderBytes) throw file.error(8, "a header of {} bytes is damaged", length);
    for (const auto byte : file.read(offset, length, "the header")) {
      const auto letter = static_cast<char>(byte);
      if (letter > ' ' && letter <= '~') text_ += letter == '"' ? '\'' : letter;
    }
  }

  [[nodiscard]] NumberType type(bool image_types) const {
    const std::string_view name = between("descr", '\'', '\'', "a plain type of number");
    const std::string_view code = name.substr(std::min<std::size_t>(1, name.size()));
    if (image_types && name == "|b1") return {NumberType::kUnsigned, 1};
    if (image_types && (name == "<f2" || name == ">f2")) {
      return {NumberType::kFloat, 2, name[0] == '>'};
    }
    const bool known =
        code.size() == 2 &&
        std::string_view(" i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 ").find(fmt::format(" {} ", code)) !=
            kNowhere;
    if (!known || !(name[0] == '<' || name[0] == '>' || (name[0] == '|' && code[1] == '1'))) {
      throw file_.error(offset_, "type {} is not supported; save integers, float32 or float64",
                        excerpt(name));
    }
    const auto integer = code[0] == 'i' ? NumberType::kSigned : NumberType::kUnsigned;
    return {code[0] == 'f' ? NumberType::kFloat : integer, static_cast<std::size_t>(code[1] - '0'),
            name[0] == '>'};
  }

  [[nodiscard]] bool fortran_order() const {
    const std::string_view value = after("fortran_order");
    if (value.starts_with("True") || value.starts_with("False")) return value[0] == 'T';
    throw file_.error(offset_, "'fortran_order' is neither True nor False");
  }

  [[nodiscard]] std::vector<std::uint64_t> shape() const {
    std::vector<std::uint64_t> shape;
    for (std::string_view rest = between("shape", '(', ')', "a list of sizes"); !rest.empty();) {
      std::string_view size = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(rest.size(), size.size() + 1));
      if (size.ends_with('L')) size.remove_suffix(1);  // As Python 2 wrote it.
      const char* end = size.data() + size.size();
      const auto [stop, error] = std::from_chars(size.data(), end, shape.emplace_back());
      if (error != std::errc{} || stop != end) {
        throw file_.error(offset_, "{} in 'shape' is not a size", excerpt(size));
      }
    }
    return shape;
  }

 private:
  [[nodiscard]] std::string_view after(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const std::size_t at = text_.find(label);
    if (at == kNowhere) throw file_.error(offset_, "the header has no '{}'", key);
    return std::string_view(text_).substr(at + label.size());
  }

  [[nodiscard]] std::string_view between(std::string_view key, char open, char close,
                                         std::string_view expected) const {
    const std::string_view value = after(key);
    const std::size_t end = value.find(close, 1);
    if (!value.starts_with(open) || end == kNowhere) {
      throw file_.error(offset_, "'{}' is not {}", key, expected);
    }
    return value.substr(1, end - 1);
  }

  const BinaryFile& file_;
  std::uint64_t offset_;
  std::string text_;  // Without blanks, and with one kind of quote.
};

}  // namespace

NpyHeader read_npy_header(BinaryFile& file, bool image_types) {
  const Bytes start = file.read(0, 12, "the header");
  if (std::memcmp(start.data(), kNpyMagic.data(), kNpyMagic.size()) != 0) {
    throw file.error(0, "not a NumPy .npy file: its signature is missing");
  }
  const int version = little_endian<std::uint8_t>(start, 6);
  if (version < 1 || version > 3) throw file.error(6, ".npy version {} is not supported", version);
  const std::uint64_t offset = version == 1 ? 10 : 12;
  const std::uint64_t length = version == 1 ? little_endian<std::uint16_t>(start, 8)
                                            : little_endian<std::uint32_t>(start, 8);
  const Dictionary dictionary(file, offset, length);
  NpyHeader header{dictionary.type(image_types), dictionary.fortran_order(), dictionary.shape(),
                   offset + length};
  header.data_bytes = header.type.bytes;
  for (const std::uint64_t extent : header.shape) {
    if (__builtin_mul_overflow(header.data_bytes, extent, &header.data_bytes)) {
      throw file.error(offset, "the shape is larger than any file");
    }
  }
  file.require(header.data_offset, header.data_bytes, "the array");
  return header;
}

}  // namespace daqloop::formats

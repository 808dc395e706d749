#pragma once
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/formats/hdf5_handle.hpp"

// The parts of HDF5 that our writers share. Whatever fails throws Hdf5Failure.
namespace daqloop::formats {

struct Hdf5Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};
/// Returns what an HDF5 call returned, unless that is a failure.
std::int64_t check_hdf5(std::int64_t status);

template <class Number>
std::int64_t hdf5_type();

using Hdf5Shape = std::vector<std::uint64_t>;

/// A view of a text, a number or a short list of numbers.
struct Hdf5Value {
  Hdf5Value(const char* text) : data(text) {}
  Hdf5Value(const std::string& text) : data(text.c_str()) {}
  template <class Number>
  requires std::is_arithmetic_v<Number> Hdf5Value(const Number& number)
      : type(hdf5_type<Number>()), data(&number) {}
  template <class Number>
  Hdf5Value(const std::vector<Number>& numbers)
      : type(hdf5_type<Number>()), shape{numbers.size()}, data(numbers.data()) {}

  std::int64_t type = -1;  ///< Negative for text.
  Hdf5Shape shape;
  const void* data;
};

struct Hdf5Block {
  Hdf5Shape start;
  Hdf5Shape size;
};

struct Hdf5Chunking {
  enum class Filter { none, deflate, bitshuffle_lz4 };  ///< The last is for write_chunk() only.
  Hdf5Shape shape;  ///< If it starts with 0, the dataset can grow along that axis.
  Hdf5Shape chunk;
  Filter filter = Filter::none;
};

/// A block of a virtual dataset, which the dataset of the same path in `file` holds at that place.
struct Hdf5Source {
  std::filesystem::path file;  ///< From the virtual dataset's folder.
  Hdf5Block block;
};

/// A file, a group or a dataset.
class Hdf5Node {
 public:
  explicit Hdf5Node(std::int64_t id) : id_(check_hdf5(id)) {}
  static Hdf5Node open_to_read(const std::filesystem::path& file);
  operator std::int64_t() const { return id_; }

  const Hdf5Node& attribute(const char* name, const Hdf5Value& value) const;

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] Hdf5Node open(const std::string& path) const;
  Hdf5Node add_group(const std::string& path) const;
  Hdf5Node add_field(const std::string& path, const Hdf5Value& value) const;
  /// `fill` gives the type, and the value of all that is never written.
  Hdf5Node add_chunked(const std::string& path, const Hdf5Value& fill,
                       const Hdf5Chunking& chunking) const;
  /// With the type, shape and fill value of `model`. `path` starts at the root.
  Hdf5Node add_virtual(const std::string& path, const Hdf5Node& model,
                       const std::vector<Hdf5Source>& sources) const;
  void add_copy(const std::string& path, const Hdf5Node& from) const;

  // Of a dataset. Values are in the dataset's own type.
  [[nodiscard]] Hdf5Shape shape() const;
  [[nodiscard]] Hdf5Shape chunk_shape() const;
  [[nodiscard]] std::string text() const;  ///< Its text, or all its numbers in full.
  [[nodiscard]] std::vector<double> numbers() const;
  void resize(const Hdf5Shape& shape) const;
  void read(const Hdf5Block& block, void* values) const;
  void write(const Hdf5Block& block, const void* values) const;
  void write_chunk(const Hdf5Shape& start, ByteView as_stored) const;
  /// From a dataset of the same layout. A chunk that was never written stays so.
  void copy_chunk(const Hdf5Shape& start, const Hdf5Node& from) const;

 protected:
  Hdf5Handle id_;
};

/// A file that is written piece by piece in bounded memory, and appears whole or not at all.
class Hdf5Output : private PendingFile, public Hdf5Node {
 public:
  explicit Hdf5Output(const std::filesystem::path& file);
  ~Hdf5Output();
  /// Its groups and datasets must have been closed.
  void commit();
};

/// The files that a file's virtual datasets name, as they name them. None if it cannot be read.
std::vector<std::filesystem::path> hdf5_sources(const std::filesystem::path& file);

/// Runs `action`, which writes `file`, and turns its Hdf5Failure into a MachineError.
void writing_hdf5(const std::filesystem::path& file, const std::function<void()>& action);

}  // namespace daqloop::formats

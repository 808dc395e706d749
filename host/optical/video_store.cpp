#include "daqloop/host/optical/video_store.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "daqloop/core/error.hpp"

namespace daqloop::host::optical {
namespace {

MachineError scratch_error(const Room& room) {
  return MachineError(
      "{}: cannot keep the video in a scratch file: {}. Make room there, or raise host.memory_mb",
      room.scratch_folder.empty() ? "the temporary folder" : room.scratch_folder.string(),
      std::strerror(errno));
}

Descriptor open_scratch(const Room& room) {
  std::error_code ignored;
  std::string name = (room.scratch_folder.empty() ? std::filesystem::temp_directory_path(ignored)
                                                  : room.scratch_folder) /
                     ".daqloop-video-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file.get() < 0) throw scratch_error(room);
  unlink(name.c_str());
  return file;
}

// `call` is pread or pwrite.
template <class Call, class Byte>
void transfer(Call call, const Descriptor& file, std::span<Byte> bytes, std::size_t offset,
              const Room& room) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        call(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count <= 0 && (count == 0 || errno != EINTR)) throw scratch_error(room);
    done += std::max<ssize_t>(count, 0);
  }
}

template <class Sample>
void read_as(const VideoStore& store, const Region& region, std::vector<float>& floats) {
  std::vector<Sample> frame(region.pixels());
  for (std::size_t index = 0; index < region.frames.count; ++index) {
    store.read({{region.frames.first + index, 1}, region.rows, region.columns},
               {reinterpret_cast<std::uint8_t*>(frame.data()), frame.size() * sizeof(Sample)});
    std::copy(frame.begin(), frame.end(), floats.data() + index * frame.size());
  }
}

}  // namespace

VideoStore::VideoStore(std::size_t rows, std::size_t columns, std::size_t sample_bytes, Room room)
    : rows_(rows), columns_(columns), sample_bytes_(sample_bytes), room_(std::move(room)) {}

void VideoStore::Unmap::operator()(std::uint8_t* pages) const { munmap(pages, size_bytes); }

// Mapped pages come zeroed, cost nothing until they are touched, and grow without a copy.
void VideoStore::grow_memory(std::size_t size_bytes) {
  const std::size_t old_bytes = memory_.get_deleter().size_bytes;
  if (size_bytes <= old_bytes) return;
  const std::size_t new_bytes = std::min(2 * size_bytes, room_.memory_bytes);
  void* pages = memory_ ? mremap(memory_.get(), old_bytes, new_bytes, MREMAP_MAYMOVE)
                        : mmap(nullptr, new_bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, new_bytes, MADV_HUGEPAGE);  // Small pages' faults take longer than the filter.
  [[maybe_unused]] const std::uint8_t* moved = memory_.release();
  memory_ = {static_cast<std::uint8_t*>(pages), Unmap{new_bytes}};
}

void VideoStore::grow_to(std::size_t frames) {
  if (frames <= frames_) return;
  const std::size_t size_bytes = frames * pixels() * sample_bytes_;
  if (!file_ && size_bytes > room_.memory_bytes) {
    Descriptor file = open_scratch(room_);
    transfer(pwrite, file, ByteView(memory_.get(), frames_ * pixels() * sample_bytes_), 0, room_);
    file_ = std::move(file);
    memory_.reset();
  }
  if (!file_) {
    grow_memory(size_bytes);
  } else if (ftruncate(file_->get(), static_cast<off_t>(size_bytes)) != 0) {
    throw scratch_error(room_);
  }
  frames_ = frames;
}

// Calls move(offset in the video, offset in the region, length) for each stretch that is
// contiguous in both, in bytes.
template <class Move>
void VideoStore::each_run(const Region& region, std::size_t size_bytes, Move move) const {
  if (region.frames.end() > frames_ || region.rows.end() > rows_ ||
      region.columns.end() > columns_ || size_bytes != region.samples() * sample_bytes_) {
    throw std::logic_error("a region does not fit its video or its buffer");
  }
  std::size_t run = region.columns.count;
  if (run == columns_) run = region.rows.count == rows_ ? region.samples() : region.pixels();
  for (std::size_t done = 0; done < region.samples(); done += run) {
    const std::size_t frame = region.frames.first + done / region.pixels();
    const std::size_t row = region.rows.first + done % region.pixels() / region.columns.count;
    move(((frame * rows_ + row) * columns_ + region.columns.first) * sample_bytes_,
         done * sample_bytes_, run * sample_bytes_);
  }
}

void VideoStore::write(const Region& region, ByteView samples) {
  grow_to(region.frames.end());
  each_run(region, samples.size(), [&](std::size_t to, std::size_t from, std::size_t length) {
    if (file_) return transfer(pwrite, *file_, samples.subspan(from, length), to, room_);
    std::memcpy(memory_.get() + to, &samples[from], length);
  });
}

void VideoStore::write_floats(const Region& region, std::span<const float> samples) {
  write(region, {reinterpret_cast<const std::uint8_t*>(samples.data()), samples.size_bytes()});
}

void VideoStore::read(const Region& region, MutableBytes samples) const {
  each_run(region, samples.size(), [&](std::size_t from, std::size_t to, std::size_t length) {
    if (file_) return transfer(pread, *file_, samples.subspan(to, length), from, room_);
    std::memcpy(&samples[to], memory_.get() + from, length);
  });
}

std::vector<float> VideoStore::read_floats(const Region& region) const {
  std::vector<float> floats(region.samples());
  if (sample_bytes_ == 1) {
    read_as<std::uint8_t>(*this, region, floats);
  } else if (sample_bytes_ == 2) {
    read_as<std::uint16_t>(*this, region, floats);
  } else {
    read(region, {reinterpret_cast<std::uint8_t*>(floats.data()), floats.size() * sizeof(float)});
  }
  return floats;
}

}  // namespace daqloop::host::optical

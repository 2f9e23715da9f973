#include "distribute/shared_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "device/backend.hpp"
#include "device/files.hpp"
#include "distribute/binding.hpp"
#include "graph/fail.hpp"
#include "transfer/array.hpp"

namespace headrace::distribute {

StoredBlock::StoredBlock(const Communicator& communicator, const mpi::Share& share,
                         bool to_be_filled)
    : box(block_held(communicator, share, "array")) {
  const detail::ViewData& view = internals(share.view);
  const std::size_t axes = share.whole ? share.whole->size() : std::min(view.extents.size(), 4UL);
  data = static_cast<std::byte*>(view.data);
  element_bytes = static_cast<std::int64_t>(view.type->size);
  for (std::size_t axis = axes; axis < view.extents.size(); ++axis)
    element_bytes *= view.extents[axis];
  extents = share.whole ? to_extents(*share.whole) : lengths_of(box);
  is_own = (share.whole && axes > 0) || communicator.rank() == 0;

  if (to_be_filled && !view.writable) fail("array '{}' is a view of const elements", share.name);
  if (view.extents.elements() == 0) return;
  if (data == nullptr) fail("array '{}' is a null pointer", share.name);
  const Shape dense = detail::dense_strides(view.extents, view.type->size);
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (view.extents[axis] > 1 && view.strides[axis] != dense[axis])
      fail("array '{}' has strides {}, but must be dense", share.name,
           graph::to_string(view.strides));
  }
  if (internals(Device::cpu())->locate(data) != device::Location::device)
    fail("array '{}' is on a GPU; copy it to host memory first", share.name);
}

// Only the distances from `data` count: no byte is touched through the array that begins there.
void StoredBlock::for_each_stretch(
    const std::function<void(std::int64_t, std::byte*, std::int64_t)>& visit) const {
  const transfer::Array stored =
      transfer::packed_array(data, element_bytes, 1, extents, extents[graph::kX]);
  std::byte* next = data;
  for_each_run(stored.part(box), [&](const std::byte* place, std::size_t bytes) {
    visit(place - data, next, static_cast<std::int64_t>(bytes));
    next += bytes;
  });
}

SharedFile::SharedFile(const std::string& path, int mode)
    : path_(path),
      file_(open(path.c_str(), (mode == MPI_MODE_RDONLY ? O_RDONLY : O_WRONLY) | O_CLOEXEC)) {
  // MPI's own messages do not tell the cause.
  if (file_.descriptor() < 0) fail("{}: cannot open: {}", path, device::last_system_error());
  // MPI takes what is before a colon for the kind of file system.
  const std::string name = path.find(':') == std::string::npos
                               ? path
                               : fmt::format("/proc/self/fd/{}", file_.descriptor());
  check(MPI_File_open(MPI_COMM_SELF, name.c_str(), mode, MPI_INFO_NULL, &handle_), "open");
}

SharedFile::~SharedFile() { MPI_File_close(&handle_); }

void SharedFile::check(int code, std::string_view action) const {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  fail("{}: cannot {}: {}", path_, action, text.data());
}

std::int64_t SharedFile::size() const {
  MPI_Offset bytes = 0;
  check(MPI_File_get_size(handle_, &bytes), "read");
  return bytes;
}

void SharedFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  for (std::int64_t done = 0; done < std::ssize(bytes);) {
    int count = static_cast<int>(std::min(std::ssize(bytes) - done, kMostMessageBytes));
    MPI_Status status{};
    check(MPI_File_read_at(handle_, offset + done, &bytes[done], count, MPI_BYTE, &status), "read");
    MPI_Get_count(&status, MPI_BYTE, &count);
    if (count <= 0) fail("{}: the file is truncated", path_);
    done += count;
  }
}

void SharedFile::read(std::int64_t offset, const StoredBlock& block) const {
  block.for_each_stretch([&](std::int64_t place, std::byte* memory, std::int64_t bytes) {
    read(offset + place, {memory, memory + bytes});
  });
}

void SharedFile::write(std::int64_t offset, std::span<const std::byte> bytes) const {
  for (std::int64_t done = 0; done < std::ssize(bytes);) {
    int count = static_cast<int>(std::min(std::ssize(bytes) - done, kMostMessageBytes));
    MPI_Status status{};
    check(MPI_File_write_at(handle_, offset + done, &bytes[done], count, MPI_BYTE, &status),
          "write");
    MPI_Get_count(&status, MPI_BYTE, &count);
    if (count <= 0) fail("{}: cannot write: the disk may be full", path_);
    done += count;
  }
}

void SharedFile::sync() const { check(MPI_File_sync(handle_), "write"); }

void replace_file(const Communicator& communicator, const std::string& path,
                  std::string_view draft_ending, std::string_view header,
                  std::span<const StoredBlock> blocks) {
  const bool leads = communicator.rank() == 0;
  std::optional<device::Draft> draft;
  try {
    communicator.together([&] {
      draft.emplace(path, draft_ending);
      if (leads) draft->create();
    });
    communicator.together([&] {
      const SharedFile file(draft->name(), MPI_MODE_WRONLY);
      if (leads) file.write(0, std::as_bytes(std::span(header)));
      std::int64_t offset = std::ssize(header);
      for (const StoredBlock& block : blocks) {
        block.for_each_stretch([&](std::int64_t place, std::byte* memory, std::int64_t bytes) {
          if (block.is_own) file.write(offset + place, {memory, memory + bytes});
        });
        offset += block.whole_bytes();
      }
      file.sync();
    });
    communicator.together([&] {
      if (leads) draft->commit();
    });
  } catch (...) {
    if (leads && draft) draft->discard();
    throw;
  }
}

}  // namespace headrace::distribute

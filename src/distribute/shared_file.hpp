// Arrays in C order in one file, of which each rank reads and writes its own block by MPI-IO.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <headrace/mpi.hpp>

#include "device/system.hpp"
#include "distribute/communicator.hpp"

namespace headrace::distribute {

/// A rank's block of a stored array, dense in host memory.
struct StoredBlock {
  /// Throws unless the share's view is that.
  StoredBlock(const Communicator& communicator, const mpi::Share& share, bool to_be_filled);

  std::int64_t whole_bytes() const { return graph::volume(extents) * element_bytes; }
  /// Calls `visit(place, memory, bytes)` for each stretch of the block, with its offset in the
  /// array.
  void for_each_stretch(
      const std::function<void(std::int64_t, std::byte*, std::int64_t)>& visit) const;

  std::byte* data;
  /// With any axes of the view beyond those that are split.
  std::int64_t element_bytes;
  Extents extents;
  Box box;
  /// Of an array that every rank holds, only the first rank's copy counts.
  bool is_own;
};

/// Each rank opens it alone, so that a failure on one leaves none waiting. Errors name the file.
class SharedFile {
 public:
  SharedFile(const std::string& path, int mode);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  std::int64_t size() const;
  void read(std::int64_t offset, std::span<std::byte> bytes) const;
  void read(std::int64_t offset, const StoredBlock& block) const;
  void write(std::int64_t offset, std::span<const std::byte> bytes) const;
  /// Returns when what was written is on the disk.
  void sync() const;

 private:
  void check(int code, std::string_view action) const;

  std::string path_;
  device::File file_;
  MPI_File handle_ = MPI_FILE_NULL;
};

/// Writes `header` and then the arrays to ".NAME.draft_ending", and renames that. Collective.
void replace_file(const Communicator& communicator, const std::string& path,
                  std::string_view draft_ending, std::string_view header,
                  std::span<const StoredBlock> blocks);

}  // namespace headrace::distribute

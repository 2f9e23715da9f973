// docs/mpi.md describes the format.
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <charconv>

#include <headrace/mpi.hpp>

#include "distribute/file_lock.hpp"
#include "distribute/shared_file.hpp"
#include "graph/fail.hpp"
#include "graph/types.hpp"

namespace headrace::mpi {
namespace {

using distribute::Communicator;
using distribute::StoredBlock;

constexpr std::string_view kCheckpointMagic = "headrace checkpoint ";
constexpr std::string_view kCheckpointVersion = "1";

std::string header_of(std::int64_t step, std::uint64_t checksum, std::string_view contents) {
  return fmt::format("{}{}\nstep {}\nchecksum {:016x}\n{}\n", kCheckpointMagic, kCheckpointVersion,
                     step, checksum, contents);
}

/// Whatever a text holds, it stays within its line.
std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char c : text) line += c == '\n' ? "\\n" : c == '\\' ? "\\\\" : std::string(1, c);
  return line;
}

/// Some arrays, as a file holds them one after another.
class StoredArrays {
 public:
  StoredArrays(const Communicator& communicator, const Shares& shares, bool to_be_filled)
      : communicator_(communicator) {
    communicator.together([&] {
      for (const Share& share : shares) {
        const StoredBlock& block = blocks.emplace_back(communicator, share, to_be_filled);
        const Shape& own = share.view.shape();
        std::vector<std::int64_t> shape(own.begin(), own.end());
        if (share.whole) std::ranges::copy(*share.whole, shape.begin());
        lines += fmt::format("array {} {} {}\n", on_one_line(share.name),
                             graph::type_name(*internals(share.view).type),
                             graph::to_string(Shape(shape)));
        bytes += block.whole_bytes();
      }
    });
    communicator.require_same(lines, "arrays");
  }

  /// A sum over the numbers and their places, so that no split changes it.
  std::uint64_t checksum(std::uint64_t seed) const {
    std::uint64_t sum = 0;
    for (const StoredBlock& block : blocks) {
      block.for_each_stretch([&](std::int64_t place, std::byte* memory, std::int64_t length) {
        for (std::int64_t at = 0; block.is_own && at < length; at += block.element_bytes)
          sum += XXH3_64bits_withSeed(memory + at, block.element_bytes, seed + place + at);
      });
      seed += block.whole_bytes();
    }
    return communicator_.wrapping_sum(sum);
  }

  std::vector<StoredBlock> blocks;
  std::string lines;
  std::int64_t bytes = 0;

 private:
  const Communicator& communicator_;
};

std::uint64_t seed_of(std::int64_t step) { return XXH3_64bits(&step, sizeof(step)); }

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

struct Header {
  std::int64_t step = 0;
  std::uint64_t checksum = 0;
};

void require_lines(std::string_view text, std::string_view lines, const std::string& path) {
  while (!lines.empty()) {
    const std::string_view found = take_line(text);
    const std::string_view wanted = take_line(lines);
    if (found != wanted) {
      fail("{}: the checkpoint is another job's: it has '{:.200}', and this job has '{}'", path,
           found, wanted);
    }
  }
}

/// Enough for a header with `contents`, and to show the line in which another differs.
std::string opening_of(const distribute::SharedFile& file, std::string_view contents) {
  std::string text(std::min(file.size(), std::ssize(contents) + 512), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

bool is_there(const std::string& path) {
  return access(path.c_str(), F_OK) == 0 || errno != ENOENT;
}

void require_no_other_job(const std::string& path, std::string_view identity) {
  if (!is_there(path)) return;
  const std::string opening = opening_of(distribute::SharedFile(path, MPI_MODE_RDONLY), identity);
  if (opening.starts_with(kCheckpointMagic))
    require_lines(std::string_view(opening).substr(opening.find("\njob ") + 1), identity, path);
}

/// Throws unless `text` opens with a header that lists `contents`.
Header parse_header(std::string_view text, std::string_view contents, const std::string& path) {
  const std::string_view first = take_line(text);
  if (!first.starts_with(kCheckpointMagic)) fail("{}: not a checkpoint", path);
  if (const auto version = first.substr(kCheckpointMagic.size()); version != kCheckpointVersion) {
    fail("{}: the checkpoint has version {:.20}; this Headrace reads {}", path, version,
         kCheckpointVersion);
  }
  const auto take_number = [&](std::string_view key, auto& number, int base) {
    const std::string_view line = take_line(text);
    if (!line.starts_with(key) || std::from_chars(line.begin() + key.size(), line.end(), number,
                                                  base) != std::from_chars_result{line.end(), {}})
      fail("{}: the checkpoint is damaged: it has no valid {}line", path, key);
  };
  Header header;
  take_number("step ", header.step, 10);
  take_number("checksum ", header.checksum, 16);
  require_lines(text, fmt::format("{}\n", contents), path);
  return header;
}

}  // namespace

Checkpoint::Checkpoint(Ranks ranks, std::string path, std::string_view job, const Shares& inputs)
    : ranks_(std::move(ranks)),
      path_(std::move(path)),
      lock_(std::make_shared<std::unique_ptr<distribute::FileLock>>()) {
  internals(ranks_).require_same(path_ + '\0' + std::string(job), "checkpoints or jobs");
  const StoredArrays arrays(internals(ranks_), inputs, false);
  identity_ = fmt::format("job {}\ninputs {:016x}\n", on_one_line(job),
                          arrays.checksum(XXH3_64bits(arrays.lines.data(), arrays.lines.size())));
}

void Checkpoint::claim() const {
  ranks_.together([&] {
    if (ranks_.rank() != 0) return;
    std::unique_ptr<distribute::FileLock> lock =
        *lock_ ? std::move(*lock_) : std::make_unique<distribute::FileLock>(path_);
    require_no_other_job(path_, identity_);
    *lock_ = std::move(lock);
  });
}

void Checkpoint::save(std::int64_t step, const Shares& state) const {
  const Communicator& communicator = internals(ranks_);
  communicator.require_same(std::to_string(step), "steps");
  const StoredArrays arrays(communicator, state, false);
  const std::string header =
      header_of(step, arrays.checksum(seed_of(step)), identity_ + arrays.lines);
  claim();
  // Jobs get killed, and each replaces the draft that the last one left.
  replace_file(communicator, path_, "partial", header, arrays.blocks);
}

std::optional<std::int64_t> Checkpoint::restore(const Shares& state) const {
  const Communicator& communicator = internals(ranks_);
  const StoredArrays arrays(communicator, state, true);
  std::int64_t exists = is_there(path_) ? 1 : 0;
  communicator.reduce({&exists, 1}, MPI_MAX);
  if (exists == 0) return std::nullopt;

  Header header;
  communicator.together([&] {
    const distribute::SharedFile file(path_, MPI_MODE_RDONLY);
    const std::string contents = identity_ + arrays.lines;
    header = parse_header(opening_of(file, contents), contents, path_);
    std::int64_t offset = std::ssize(header_of(header.step, header.checksum, contents));
    if (file.size() != offset + arrays.bytes) {
      fail("{}: the checkpoint is damaged: it has {} bytes instead of {}", path_, file.size(),
           offset + arrays.bytes);
    }
    for (const StoredBlock& block : arrays.blocks) {
      file.read(offset, block);
      offset += block.whole_bytes();
    }
  });
  const std::uint64_t checksum = arrays.checksum(seed_of(header.step));
  communicator.together([&] {
    if (checksum != header.checksum)
      fail("{}: the checkpoint is damaged: its arrays do not have its checksum", path_);
  });
  return header.step;
}

}  // namespace headrace::mpi

#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <headrace/program.hpp>

#include "device/backend.hpp"
#include "graph/graph.hpp"
#include "transfer/array.hpp"

namespace headrace::tuning {

/// Arrays of our own, on the device, that kernels meet as they would the caller's: with the same
/// strides and interleaving where those are on the device, and dense where they would be staged.
class TrialBuffers {
 public:
  /// Adjacent memory that holds one array, or several that interleave.
  struct Block {
    /// Of the first of them.
    std::string name;
    /// Null if they differ.
    const graph::Type* scalar;
    /// Those that it mirrors; none if it is staged.
    graph::Interval addresses;
    std::size_t offset;
    std::size_t bytes;
  };

  /// `arrays` are those of `given`, in the order of `ports`.
  TrialBuffers(device::Backend& backend, std::span<const graph::Port> ports, const Bindings& given,
               std::span<const transfer::Array> arrays);

  void copy_in(device::Queue& queue) const;
  /// Sets every byte, so that an element which nothing writes shows.
  void poison(device::Queue& queue) const;
  void download(device::Queue& queue, std::byte* host) const;

  const Bindings& bindings() const { return bindings_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Member {
    transfer::Array original;
    bool staged;
    std::size_t offset;
  };

  std::size_t place(const std::string& name, const graph::Type& scalar, const Member& member);
  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }

  std::vector<Member> members_;
  std::vector<Block> blocks_;
  std::size_t bytes_ = 0;
  std::shared_ptr<void> memory_;
  Bindings bindings_;
};

}  // namespace headrace::tuning

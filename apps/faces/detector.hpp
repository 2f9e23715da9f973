#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <headrace/headrace.hpp>

#include "faces/faces.hpp"

namespace faces {

/// In one level of one frame, before grouping.
constexpr std::int64_t kMaxHits = 1 << 16;

/// Runs the pipeline on frames of one size, with the cascade kept on the device.
class Detector {
 public:
  /// Stands in for `Program::run`.
  using Run = std::function<void(const headrace::Program&, const headrace::Bindings& inputs,
                                 const headrace::Bindings& outputs)>;

  Detector(Cascade cascade, const Search& search, const headrace::Device& device,
           headrace::Options options = {});

  /// The hits in each of frames x rows x columns, for `group`.
  std::vector<std::vector<Rect>> hits(const headrace::View& frames, const Run& run = {});

 private:
  struct CompiledPass : Pass {
    std::int64_t capacity = 256;
    std::optional<headrace::Program> program{};
  };

  void add_hits(CompiledPass& pass, const headrace::View& frames, const Run& run,
                std::vector<std::vector<Rect>>& result);
  void run_levels(CompiledPass& pass, const headrace::View& frames, const Run& run);

  Cascade cascade_;
  Search search_;
  headrace::Device device_;
  headrace::Options options_;
  headrace::Buffer<Gate> gates_;
  headrace::Buffer<Weak> weaks_;
  headrace::Buffer<std::uint32_t> subsets_;

  std::vector<CompiledPass> passes_;
  /// A pass's levels x frames x capacity, in one array so that one copy fetches them.
  headrace::Buffer<Rect> found_;
  headrace::Buffer<Rect> fetched_;
};

}  // namespace faces

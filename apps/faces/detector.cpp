#include "faces/detector.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>

namespace faces {

namespace hr = headrace;

namespace {

template <class T>
hr::Buffer<T> upload(const hr::Device& device, const std::vector<T>& table) {
  hr::Buffer<T> buffer(device, table.size());
  buffer.copy_from(table);
  return buffer;
}

template <class T>
hr::View table_view(const hr::Buffer<T>& table) {
  return hr::view(table, {table.size()});
}

}  // namespace

Detector::Detector(Cascade cascade, const Search& search, const hr::Device& device,
                   hr::Options options)
    : cascade_(std::move(cascade)),
      search_(search),
      device_(device),
      options_(std::move(options)),
      gates_(upload(device, cascade_.gates)),
      weaks_(upload(device, cascade_.weaks)),
      subsets_(upload(device, cascade_.subsets)),
      found_(device, 0),
      fetched_(device, 0) {
  for (const Pass& pass : passes_of(cascade_, search)) passes_.push_back({pass});
}

std::vector<std::vector<Rect>> Detector::hits(const hr::View& frames, const Run& run) {
  const hr::Shape& shape = frames.shape();
  if (shape != hr::Shape(shape[0], search_.rows, search_.columns)) {
    throw hr::Error(
        fmt::format("this detector takes frames x {} x {} pixels", search_.rows, search_.columns));
  }
  std::vector<std::vector<Rect>> result(shape[0]);
  for (CompiledPass& pass : passes_) {
    add_hits(pass, frames, run, result);
    if (passes_.size() > 1) pass.program.reset();  // with its memory
  }
  return result;
}

void Detector::add_hits(CompiledPass& pass, const hr::View& frames, const Run& run,
                        std::vector<std::vector<Rect>>& result) {
  try {
    run_levels(pass, frames, run);
  } catch (const hr::CapacityExceeded& overflow) {
    if (overflow.needed() > kMaxHits) {
      throw hr::Error(fmt::format("{} windows of one size pass the cascade, over the limit of {}",
                                  overflow.needed(), kMaxHits));
    }
    pass.capacity = overflow.needed();
    pass.program.reset();
    run_levels(pass, frames, run);
  }

  found_.copy_to({fetched_.data(), fetched_.size()});
  for (std::size_t list = 0; list < pass.levels * result.size(); ++list) {
    const std::span rects(fetched_.data() + list * pass.capacity, pass.capacity);
    std::vector<Rect>& frame = result[list % result.size()];
    frame.insert(frame.end(), rects.begin(), std::ranges::find(rects, 0, &Rect::width));
  }
}

void Detector::run_levels(CompiledPass& pass, const hr::View& frames, const Run& run) {
  if (!pass.program) {
    pass.program = compile_pass(cascade_, search_, pass.capacity, pass, device_, options_);
  }
  const hr::Shape lists(frames.shape()[0], pass.capacity);
  if (const std::size_t size = pass.levels * lists.elements(); found_.size() != size) {
    fetched_ = {device_, size, hr::Memory::pinned};
    found_ = {device_, size};
  }
  const hr::Bindings inputs{{"image", frames},
                            {"gates", table_view(gates_)},
                            {"weaks", table_view(weaks_)},
                            {"subsets", table_view(subsets_)}};
  hr::Bindings outputs;
  for (std::size_t i = 0; i < pass.levels; ++i) {
    outputs.push_back(
        {hits_name(pass.first_level + i), hr::view(found_.data() + i * lists.elements(), lists)});
  }
  run ? run(*pass.program, inputs, outputs) : pass.program->run(inputs, outputs);
}

}  // namespace faces

#include "flow/steps/caller.hpp"

#include <algorithm>
#include <utility>

#include "device/parallel.hpp"
#include "execute/executor.hpp"
#include "flow/steps/memory.hpp"

namespace headrace::flow {
namespace {

/// One thread clears more slowly than the link copies.
void clear_on_host(std::span<std::byte> bytes) {
  constexpr std::int64_t kPiece = 1 << 20;
  const std::int64_t pieces = std::ssize(bytes) / kPiece;
  std::ranges::fill(bytes.subspan(pieces * kPiece), std::byte{0});
  if (pieces == 0) return;
  device::parallel_ranges(pieces, [bytes](std::int64_t begin, std::int64_t end) {
    std::ranges::fill(bytes.subspan(begin * kPiece, (end - begin) * kPiece), std::byte{0});
  });
}

/// Calls `visit(use, offset, bytes)`, and gives the offset past the last.
template <class Visit>
std::int64_t for_each_lasting(const Node& node, Visit visit) {
  std::int64_t offset = 0;
  for (std::size_t index = 0; index < node.spec->uses.size(); ++index) {
    const UseSpec& use = node.spec->uses[index];
    if (!is_lasting(use)) continue;
    const std::int64_t bytes = bytes_of(*use.type, *use.shape);
    visit(index, offset, bytes);
    offset += padded_bytes(bytes);
  }
  return offset;
}

}  // namespace

std::int64_t lasting_bytes(const Node& node) {
  return for_each_lasting(node, [](auto...) {});
}

void fill_lasting(const Node& node, std::byte* lasting, transfer::Link* link) {
  for_each_lasting(node, [&](std::size_t use, std::int64_t offset, std::int64_t bytes) {
    const auto& contents = node.spec->uses[use].contents;
    fill_bytes(lasting + offset, contents ? contents->data : nullptr, bytes, link);
  });
}

void fill_bytes(std::byte* to, void* from, std::int64_t bytes, transfer::Link* link) {
  if (bytes == 0) return;
  std::vector<std::byte> zeros(from == nullptr ? bytes : 0);
  const transfer::Array source = bytes_at(from == nullptr ? zeros.data() : from, bytes);
  if (link == nullptr) return transfer::copy_on_host(bytes_at(to, bytes), source);
  link->copy(bytes_at(to, bytes), source, true)->wait();
}

void clear_written(const UseSpec& use, const detail::ViewData& array, device::Queue* queue) {
  if (use.access != Access::writes || !use.is_cleared) return;
  const std::int64_t bytes = bytes_of(*array.type, array.extents);
  if (use.reset != nullptr) {
    use.reset(array.data, array.extents.elements());
  } else if (queue != nullptr) {
    queue->clear(array.data, bytes);
  } else {
    clear_on_host({static_cast<std::byte*>(array.data), static_cast<std::size_t>(bytes)});
  }
}

Caller::Caller(const Wiring& wiring, const Node& node, std::byte* lasting) : node_(&node) {
  const StepSpec& spec = *node.spec;
  for (std::size_t index = 0; index < spec.uses.size(); ++index) {
    const UseSpec& use = spec.uses[index];
    const detail::Type* type = is_lasting(use) ? use.type : &wiring.wires[node.wires[index]].type();
    const bool writable = use.access == Access::writes || use.access == Access::keeps;
    arrays_.push_back({*use.port, {nullptr, type, {}, {}, writable}});
  }
  for_each_lasting(node, [&](std::size_t use, std::int64_t offset, std::int64_t /*bytes*/) {
    bind(use, lasting + offset, *spec.uses[use].shape);
  });
  if (!spec.program) return;

  const auto add = [&](Bindings& bindings, const graph::Port& port, Access passed, Access held) {
    const auto use = std::ranges::find_if(spec.uses, [&](const UseSpec& each) {
      return each.port == port.name &&
             (each.access == passed || each.access == held || each.access == Access::keeps);
    });
    bound_.push_back(use - spec.uses.begin());
    bindings.push_back({port.name, View(arrays_[bound_.back()].view)});
  };
  const graph::Graph& graph = internals(*spec.program).graph();
  for (const graph::Port& port : graph.inputs) add(inputs_, port, Access::reads, Access::consults);
  for (const graph::Port& port : graph.outputs) add(outputs_, port, Access::writes, Access::keeps);
}

void Caller::bind(std::size_t use, void* data, const Shape& shape, std::int64_t first_row) {
  detail::TokenArray& array = arrays_[use];
  array.view.data = data;
  array.rows = {first_row, first_row + detail::all_rows(shape).end};
  if (array.view.extents == shape) return;
  array.view.extents = shape;
  array.view.strides = detail::dense_strides(shape, array.view.type->size);
}

bool Caller::call(std::int64_t index, device::Queue* queue) {
  const StepSpec& spec = *node_->spec;
  for (std::size_t use = 0; use < arrays_.size() && !spec.program; ++use)
    clear_written(spec.uses[use], arrays_[use].view, queue);
  const Stream stream = queue != nullptr ? static_cast<Stream>(queue->stream()) : nullptr;
  const Token token(index, stream, arrays_);
  if (spec.fill) return spec.fill(token);
  if (spec.body) {
    spec.body(token);
    return true;
  }
  auto use = bound_.begin();
  for (Bindings* bindings : {&inputs_, &outputs_}) {
    for (Binding& binding : *bindings) binding.view = View(arrays_[*use++].view);
  }
  run_.reset();
  run_ = spec.program->run_async(stream, inputs_, outputs_, spec.arguments);
  // Unless `finish` comes, the stream has failed already.
  if (const execute::Report* report = execute::report_of(internals(*run_))) report->dismiss();
  if (!node_->on_gpu) finish();
  return true;
}

void Caller::finish() {
  if (const std::optional<Run> run = std::exchange(run_, {})) run->wait();
}

}  // namespace headrace::flow

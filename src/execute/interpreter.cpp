#include "execute/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "execute/error_flags.hpp"
#include "execute/oracle.hpp"
#include "graph/fail.hpp"
#include "transfer/page_pool.hpp"

namespace headrace::execute {
namespace {

using graph::FieldId;
using graph::kNone;
using Bytes = FieldBytes;

/// Computes one frame at a time.
class Interpreter {
 public:
  Interpreter(const graph::Graph& graph, const Call& call, std::span<std::int64_t> error_flags)
      : graph_(graph), call_(call), error_flags_(error_flags), fields_(graph.fields.size()) {}

  Bytes& field(FieldId id) { return fields_[id]; }
  std::size_t bytes_of(FieldId id) const {
    return graph::volume(call_.sizes.extents[id]) * graph_.fields[id].type->size;
  }

  void run(std::span<const graph::Item> body, std::int64_t step) {
    for (const graph::Item item : body) {
      if (item.loop != kNone) {
        for (const FieldId result : graph_.results_of(item))
          fields_[result].assign(bytes_of(result), std::byte{0});
        run_loop(item.loop, {0, call_.sizes.steps[item.loop]});
      } else if (const std::int64_t error_flag =
                     interpret_stage(graph_, call_, item.stage, step, fields_)) {
        std::int64_t& raised =
            error_flags_[std::ranges::find(graph_.flagged, item.stage) - graph_.flagged.begin()];
        raised = std::max(raised, error_flag);
      }
    }
  }

 private:
  void run_loop(graph::LoopId id, graph::Interval steps) {
    const graph::Loop& loop = graph_.loops[id];
    for (const graph::Carry& carry : loop.carries) fields_[carry.current] = fields_[carry.initial];
    for (std::int64_t step = steps.begin; step < steps.end;) {
      if (loop.flag == kNone) {
        run(loop.body, step++);
        for (const graph::LoopId watch : loop.watches) {
          if (step % call_.sizes.steps[watch] == 0) run(graph_.loops[watch].body, step - 1);
        }
      } else {
        const graph::LoopId period = graph::Graph::period_of(id);
        const std::int64_t count = std::min(call_.sizes.steps[period], steps.end - step);
        run_loop(period, {step, step + count});
        step += count;
        run(std::span(loop.body).subspan(1), step);
      }
      for (const graph::Carry& carry : loop.carries)
        fields_[carry.current].swap(fields_[carry.next]);
      if (loop.flag != kNone && fields_[loop.flag][0] != std::byte{0}) break;
    }
    for (const graph::Carry& carry : loop.carries)
      fields_[carry.result].swap(fields_[carry.current]);
  }

  const graph::Graph& graph_;
  const Call& call_;
  std::span<std::int64_t> error_flags_;
  std::vector<Bytes> fields_;
};

void normalise_bools(const graph::Type& type, Bytes& elements) {
  for (const int first : graph::bool_bytes(type)) {
    for (std::size_t byte = first; byte < elements.size(); byte += type.size)
      elements[byte] = std::byte{elements[byte] != std::byte{0}};
  }
}

std::vector<Bytes> interpret_frames(const graph::Graph& graph, const Call& call,
                                    const std::vector<Bytes>& inputs,
                                    std::span<std::int64_t> error_flags) {
  Interpreter interpreter(graph, call, error_flags);
  std::vector<Bytes> outputs(graph.outputs.size());
  for (std::int64_t frame = 0; frame < call.sizes.frames; ++frame) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const FieldId field = graph.inputs[index].field;
      const std::size_t bytes = interpreter.bytes_of(field);
      const auto part = std::span(inputs[index])
                            .subspan(call.inputs[index].extents[0] > 1 ? frame * bytes : 0, bytes);
      interpreter.field(field).assign(part.begin(), part.end());
      normalise_bools(*graph.fields[field].type, interpreter.field(field));
    }
    interpreter.run(graph.body, 0);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const Bytes& result = interpreter.field(graph.outputs[index].field);
      outputs[index].insert(outputs[index].end(), result.begin(), result.end());
    }
  }
  return outputs;
}

}  // namespace

void interpret(const graph::Graph& graph, const Call& call, const device::Backend& backend,
               device::Queue& queue) try {
  const auto exchange = [&](const transfer::Array& array, std::byte* dense, bool writing) {
    if (array.store != nullptr && !array.empty()) {
      const transfer::Array copy = dense_like(array, dense);
      return writing ? copy_stored(array, copy) : copy_stored(copy, array);
    }
    const bool on_host = array.empty() || backend.locate(array.data) == device::Location::host;
    for_each_run(array, [&](std::byte* run, std::size_t bytes) {
      std::byte* to = writing ? run : dense;
      const std::byte* from = writing ? dense : run;
      if (on_host) {
        std::memcpy(to, from, bytes);
      } else {
        queue.copy(to, from, bytes);
      }
      dense += bytes;
    });
    queue.record()->wait();
  };

  queue.record()->wait();
  transfer::PagePool pages(0);
  call.stores.open(pages, device::available_host_bytes());
  std::vector<Bytes> inputs;
  for (const transfer::Array& input : call.inputs)
    exchange(input, inputs.emplace_back(input.bytes()).data(), false);
  std::vector<std::int64_t> error_flags(graph.flags.size());
  std::vector<Bytes> outputs = interpret_frames(graph, call, inputs, error_flags);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    exchange(call.outputs[index], outputs[index].data(), true);
  }
  throw_if_flagged(graph, error_flags);
} catch (const std::bad_alloc&) {
  fail<OutOfMemory>("checked mode keeps every stage's result on the host, and ran out of memory");
}

}  // namespace headrace::execute

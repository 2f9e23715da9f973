// A group is a function of a box: persistent kernels, chunks and MPI ranks rely on it.
#include <algorithm>
#include <cstring>

#include "emit/generate.hpp"
#include "execute/dispatch.hpp"
#include "plan/port_region.hpp"
#include "property/trial.hpp"

namespace property {
namespace {

namespace hr = headrace;
using hr::graph::Box;
using hr::graph::Extents;
using hr::graph::FieldId;
using hr::graph::kAxes;
using hr::graph::kNone;
using Bytes = std::vector<std::byte>;

std::vector<Box> random_partition(Dice& dice, const Extents& extents) {
  std::vector<Box> boxes{hr::graph::whole_box(extents)};
  for (int cut = 0; cut < 8; ++cut) {
    Box& box = boxes[dice.between(0, static_cast<int>(boxes.size()) - 1)];
    const int axis = dice.between(0, kAxes - 1);
    if (box[axis].size() < 2) continue;
    Box rest = box;
    box[axis].end = rest[axis].begin += dice.between(1, static_cast<int>(box[axis].size()) - 1);
    boxes.insert(boxes.begin() + dice.between(0, static_cast<int>(boxes.size())), rest);
  }
  return boxes;
}

/// A buffer that holds one region of a field, and nothing more.
class Chunk {
 public:
  Chunk(const hr::Device& device, Bytes& field, const Extents& extents, const Box& region,
        std::size_t element)
      : field_(&field), extents_(extents), element_(element) {
    for (int axis = 0; axis < kAxes; ++axis) {
      origin_[axis] = region[axis].begin;
      held_[axis] = region[axis].size();
    }
    host_.resize(hr::graph::volume(held_) * element);
    exchange(false);
    buffer_.emplace(device, host_.size()).copy_from(host_);
  }

  hr::kernels::Buffer argument() {
    const auto array = hr::transfer::packed_array(
        buffer_->data(), static_cast<std::int64_t>(element_), 1, held_, held_[3]);
    return hr::execute::kernel_buffer(array, origin_, extents_);
  }
  void write_back() {
    buffer_->copy_to(host_);
    exchange(true);
  }

 private:
  void exchange(bool to_field) {
    for (std::int64_t index = 0; index < hr::graph::volume(held_); ++index) {
      std::int64_t place = 0;
      std::int64_t pitch = hr::graph::volume(held_);
      for (int axis = 0; axis < kAxes; ++axis) {
        pitch /= held_[axis];
        const std::int64_t global = origin_[axis] + index / pitch % held_[axis];
        place =
            place * extents_[axis] + *hr::graph::apply_edge(global, extents_[axis], hr::Edge::wrap);
      }
      std::byte* whole = &(*field_)[place * element_];
      std::byte* part = &host_[index * element_];
      std::memcpy(to_field ? whole : part, to_field ? part : whole, element_);
    }
  }

  Bytes* field_;
  Extents extents_;
  std::size_t element_;
  Extents origin_{};
  Extents held_{};
  Bytes host_;
  std::optional<hr::Buffer<std::byte>> buffer_;
};

/// Runs a trial's plan with whole fields on the host, launching each group box by box.
class BoxedRun {
 public:
  BoxedRun(Trial& trial, const hr::Device& device, Data& data)
      : trial_(trial),
        graph_(trial.graph),
        device_(device),
        backend_(*internals(device)),
        schedule_(make_schedule(graph_, internals(*trial.options.plan), backend_.machine())),
        call_(graph_),
        fields_(graph_.fields.size()) {
    call_.bind(bindings(data.inputs), bindings(data.outputs), data.arguments);
    for (const auto& [name, field] : graph_.inputs) fields_[field] = data.inputs.at(name).bytes();
    run_body(schedule_.body, 0);
  }

  const Bytes& field(FieldId id) const { return fields_[id]; }

 private:
  void run_body(const std::vector<hr::plan::Unit>& body, std::int64_t step) {
    for (const hr::plan::Unit unit : body) {
      if (unit.group != kNone) {
        run_group(schedule_.groups[unit.group], step);
      } else {
        run_loop(unit.loop);
      }
    }
  }

  void run_loop(int id) {
    const auto& carries = graph_.loops[id].carries;
    const int stride_group = schedule_.loops[id].stride_group;
    for (const auto& carry : carries) fields_[carry.current] = fields_[carry.initial];
    for (std::int64_t step = 0, steps = call_.sizes.steps[id]; step < steps;) {
      if (stride_group != kNone && step + schedule_.groups[stride_group].group.steps <= steps) {
        run_group(schedule_.groups[stride_group], step);
        step += schedule_.groups[stride_group].group.steps;
      } else {
        run_body(schedule_.body_of(id), step++);
      }
      for (const auto& carry : carries) fields_[carry.current] = fields_[carry.next];
    }
    for (const auto& carry : carries) fields_[carry.result] = fields_[carry.current];
  }

  void run_group(const hr::plan::Fused& fused, std::int64_t step) {
    const hr::emit::Piece piece{&fused};
    const hr::codegen::Source source =
        hr::emit::generate(graph_, piece, backend_.machine().target, false);
    const auto kernel = backend_.compile({&source, 1})[0];
    const std::vector<Extents>& extents = call_.sizes.extents;
    for (const Box& box : random_partition(trial_.dice, extents[fused.group.domain])) {
      std::vector<Chunk> chunks;
      std::vector<hr::kernels::Buffer> buffers;
      for (const auto [field, role] : fused.group.ports) {
        const std::size_t element = graph_.fields[field].type->size;
        fields_[field].resize(hr::graph::volume(extents[field]) * element);
        const Box region =
            port_region(graph_, fused.group, static_cast<int>(chunks.size()), box, call_.sizes);
        buffers.push_back(
            chunks.emplace_back(device_, fields_[field], extents[field], region, element)
                .argument());
      }
      Bytes arguments;
      const auto header =
          hr::codegen::make_header(graph_, fused, buffers, box, {0, 1}, call_.sizes, step);
      hr::codegen::ArgumentLayout(graph_, fused.group)
          .append(arguments, header, buffers, call_.params, call_.sizes);
      const auto queue = backend_.make_queue();
      queue->launch({kernel.get(), trial_.dice.between(1, 3), fused.layout.threads,
                     static_cast<std::size_t>(fused.layout.scratch_bytes), arguments});
      queue->record()->wait();
      for (std::size_t port = 0; port < chunks.size(); ++port) {
        if (fused.group.ports[port].role == hr::plan::Role::written) chunks[port].write_back();
      }
    }
  }

  Trial& trial_;
  const hr::graph::Graph& graph_;
  const hr::Device& device_;
  hr::device::Backend& backend_;
  hr::plan::Schedule schedule_;
  hr::execute::Call call_;
  std::vector<Bytes> fields_;
};

class AnyBoxes : public PropertyTest {};
INSTANTIATE_TEST_SUITE_P(, AnyBoxes,
                         testing::ValuesIn(sampled_settings_up_to(Vocabulary::boxes, 4)),
                         setting_name);

TEST_P(AnyBoxes, InAnyOrderEqualOneWholeRun) {
  for (int round = 0; round < rounds(); ++round) {
    Trial trial = draw_trial(GetParam(), device(),
                             round);  // the kernels of AnyPlan, which are then compiled once
    SCOPED_TRACE(trial.description);
    for (int run = 0; run < 3; ++run) {
      Data data = trial.draw_data(7 - 3 * run, true, run == 0, std::nullopt);
      const BoxedRun boxed(trial, device(), data);
      for (const auto& [name, field] : trial.graph.outputs) {
        ASSERT_TRUE(boxed.field(field) == data.expected.at(name).bytes())
            << name << ", " << data.description;
      }
    }
  }
}

}  // namespace
}  // namespace property

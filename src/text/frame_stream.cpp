#include "text/frame_stream.hpp"

#include <algorithm>
#include <utility>

#include "device/interruption.hpp"
#include "execute/executor.hpp"
#include "graph/fail.hpp"
#include "text/exit.hpp"
#include "transfer/copy.hpp"

namespace headrace::text {
namespace {

constexpr int kMostDepth = 64;
constexpr const char* kTicks = "ticks";

// An input and an output may have one name, which two arrays of a network may not.
std::string input_wire(const std::string& name) { return "input " + name; }
std::string output_wire(const std::string& name) { return "output " + name; }

transfer::Array dense_in(const Token& token, const std::string& wire, const transfer::Array& like) {
  return dense_like(like, static_cast<std::byte*>(internals(token.view(wire)).data));
}

void copy_unless_empty(const transfer::Array& to, const transfer::Array& from) {
  if (!to.empty()) transfer::copy_on_host(to, from);
}

}  // namespace

FrameStream::FrameStream(const Program& program, std::vector<std::string> shared,
                         Arguments arguments, int depth)
    : program_(program),
      shared_(std::move(shared)),
      arguments_(std::move(arguments)),
      depth_(depth),
      call_(internals(program.compiled()).graph()) {
  if (depth < 1 || depth > kMostDepth)
    fail("a stream has the depth {}; it may have 1 to {}", depth, kMostDepth);
}

FrameStream::~FrameStream() { stop(); }

void FrameStream::push(const Bindings& inputs, const Bindings& outputs) {
  const headrace::Program& compiled = program_.compiled();
  // A network's slots would lie outside the limit.
  if (internals(compiled).options().memory_limit) {
    compiled.run(inputs, outputs, arguments_);
    ++complete_;
    return;
  }

  Shapes shapes;
  for (const auto& [name, view] : inputs) shapes[name] = view.shape();
  if (shapes_ && shapes != *shapes_) fail("the frames of a stream differ in their shapes");
  call_.bind(inputs, outputs, arguments_);
  if (!shapes_) {
    const Steps steps = steps_for(inputs, outputs);
    shapes_ = shapes;
    runner_ = std::jthread([this, steps, exit = exit_token()] {
      const Activity activity;
      const std::stop_callback at_exit(exit, [this] { stop(); });
      std::exception_ptr failure;
      try {
        program_.network().run(steps, {depth_, stop_.get_token()});
      } catch (...) {
        failure = std::current_exception();
      }
      const std::scoped_lock lock(mutex_);
      failure_ = failure;
      ended_ = true;
      changed_.notify_all();
    });
  }
  {
    const std::scoped_lock lock(mutex_);
    offered_ = true;
    awaited_.push_back(call_.outputs);
    changed_.notify_all();
  }
  await([&] { return !offered_; });
}

void FrameStream::pop() {
  claim_devices();
  await([&] { return complete_ > 0; });
  const std::scoped_lock lock(mutex_);
  --complete_;
}

Steps FrameStream::steps_for(const Bindings& inputs, const Bindings& outputs) {
  Uses filled{writes<char>(kTicks)};
  Uses computed;
  Uses delivered;
  for (std::size_t index = 0; index < program_.inputs().size(); ++index) {
    const auto& [name, element] = program_.inputs()[index];
    detail::ViewData view = internals(std::ranges::find(inputs, name, &Binding::name)->view);
    view.type = &element->type;
    view.extents = program_.field_shapes({{name, view.extents}}).at(name);
    if (std::ranges::count(shared_, name) == 0) {
      framed_.push_back(index);
      filled.push_back(
          Use({detail::Access::writes, input_wire(name), view.type, view.extents}).uncleared());
      computed.push_back(reads(input_wire(name)).as(name));
      continue;
    }
    const transfer::Array& given = call_.inputs[index];
    std::byte* dense = dense_shared_.emplace_back(given.bytes()).data();
    copy_unless_empty(dense_like(given, dense), given);
    view.data = dense;
    view.strides = detail::dense_strides(view.extents, view.type->size);
    computed.push_back(consults(name, View(view)));
  }
  for (const auto& [name, view] : outputs) {
    computed.push_back(writes(output_wire(name)).as(name));
    delivered.push_back(reads(output_wire(name)));
  }
  // A network that fails wakes those who wait in it. The source waits for the caller instead.
  const auto watch = [this](const Process& process) {
    try {
      while (process.read<char>(kTicks)) {
      }
    } catch (const Cancelled&) {
      end();
      throw;
    }
  };
  return {source("frames", filled, [this](const Token& token) { return fill(token); }),
          host_process("watch", {reads(kTicks)}, watch),
          program_step("program", program_.compiled(), computed, arguments_),
          sink("results", delivered, [this](const Token& token) { deliver(token); })};
}

bool FrameStream::fill(const Token& token) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return offered_ || ending_; });
  if (ending_) return false;
  lock.unlock();
  for (const std::size_t index : framed_) {
    const transfer::Array& given = call_.inputs[index];
    copy_unless_empty(dense_in(token, input_wire(program_.inputs()[index].first), given), given);
  }
  lock.lock();
  offered_ = false;
  changed_.notify_all();
  return true;
}

void FrameStream::deliver(const Token& token) {
  std::unique_lock lock(mutex_);
  const Arrays outputs = std::move(awaited_.front());
  awaited_.pop_front();
  lock.unlock();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string wire = output_wire(program_.outputs()[index].first);
    copy_unless_empty(outputs[index], dense_in(token, wire, outputs[index]));
  }
  lock.lock();
  ++complete_;
  changed_.notify_all();
}

void FrameStream::stop() {
  stop_.request_stop();
  end();
}

void FrameStream::end() {
  const std::scoped_lock lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

// Whatever is thrown, no thread touches the caller's arrays any more.
template <class Condition>
void FrameStream::await(Condition condition) try {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, device::Interruption::kPeriod, [&] { return condition() || ended_; });
    if (condition()) return;
    if (failure_) std::rethrow_exception(failure_);
    if (ended_) fail("the stream has ended");
    lock.unlock();
    device::Interruption::check();
  }
} catch (...) {
  stop();
  if (runner_.joinable()) runner_.join();
  throw;
}

}  // namespace headrace::text

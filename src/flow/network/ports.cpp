#include "flow/network/ports.hpp"

#include <cstring>
#include <utility>

#include "device/cuda/cuda_backend.hpp"
#include "flow/steps/caller.hpp"
#include "graph/fail.hpp"

namespace headrace::flow {

Ports::Ports(std::string name, const Node* node, bool on_gpu, WaitGraph& waits,
             device::Backend& backend)
    : node_(node),
      waits_(waits),
      backend_(backend),
      engine_(backend, {}),
      terminal_{&waits.join(std::move(name)), &engine_, on_gpu} {
  if (on_gpu) engine_.queue().use_own_stream();
  if (node == nullptr) return;
  for (const UseSpec& use : node->spec->uses) ports.push_back({*use.port, use.access});
}

Stream Ports::stream() const {
  return queue() != nullptr ? static_cast<Stream>(queue()->stream()) : nullptr;
}

detail::Loan Ports::borrow(std::string_view name, Access access) const {
  for (std::size_t use = 0; use < ports.size(); ++use) {
    const Port& port = ports[use];
    if (port.name != name || port.access != access) continue;
    detail::Loan loan = access == Access::reads ? port.buffer->read() : port.buffer->write();
    // A step's caller sees to its arrays.
    if (loan && node_->spec->process)
      clear_written(node_->spec->uses[use], loan.array().view, queue());
    return loan;
  }
  fail("process '{}' did not declare that it {} '{}'", terminal_.party->name,
       access == Access::reads ? "reads" : "writes", name);
}

// The failure is recorded before the buffers close, so no reader takes it for the end of a stream.
void Ports::run(const Wiring& wiring, std::byte* lasting) {
  Failure& failure = waits_.failure();
  failure.guard([&] {
    if (terminal_.on_gpu) device::cuda::bind_thread(backend_);
    if (node_ == nullptr) return repeat_copy();
    if (!node_->spec->process) return repeat_step(wiring, lasting);
    node_->spec->process(Process(*this));
  });
  for (const Port& port : ports) {
    if (port.buffer != nullptr) port.buffer->close(port.access);
  }
  if (!terminal_.on_gpu) return;
  failure.guard([&] { terminal_.record()->wait(); });
  transfer::drain(engine_.queue());
}

bool Ports::is_wanted() const {
  if (node_ != nullptr && node_->spec->is_sink) return true;
  bool had_readers = false;
  for (const Port& port : ports) {
    if (port.access != Access::writes) continue;
    if (port.buffer->has_reader()) return true;
    had_readers = had_readers || port.buffer->spec().reader;
  }
  return !had_readers;
}

void Ports::repeat_step(const Wiring& wiring, std::byte* lasting) const {
  if (lasting_bytes(*node_) > 0) fill_lasting(*node_, lasting, terminal_.link());
  Caller caller(wiring, *node_, lasting);
  std::vector<detail::Loan> loans(ports.size());
  const auto borrow_all = [&](Access access) {
    for (std::size_t use = 0; use < ports.size(); ++use) {
      if (ports[use].access != access) continue;
      loans[use] = borrow(ports[use].name, access);
      if (!loans[use]) return false;
      const detail::ViewData& view = loans[use].array().view;
      caller.bind(use, view.data, view.extents);
    }
    return true;
  };
  bool filled = true;
  for (std::int64_t index = 0; filled && is_wanted(); ++index) {
    waits_.failure().cancel_if_happened();
    filled = borrow_all(Access::reads) && borrow_all(Access::writes) && caller.call(index, queue());
    caller.finish();  // a Program's faults have to be known before its outputs are sent
    for (detail::Loan& loan : loans) loan.give_back(filled);
  }
}

void Ports::repeat_copy() const {
  StreamBuffer& input = *ports.front().buffer;
  const auto bytes = static_cast<std::size_t>(input.spec().wire->bytes(input.spec().shape));
  while (is_wanted()) {
    const detail::Loan from = input.read();
    if (!from) return;
    for (const Port& output : std::span(ports).subspan(1)) {
      const detail::Loan to = output.buffer->write();
      if (terminal_.on_gpu) {
        terminal_.engine->queue().copy(to.array().view.data, from.array().view.data, bytes);
      } else if (bytes > 0) {
        std::memcpy(to.array().view.data, from.array().view.data, bytes);
      }
    }
  }
}

}  // namespace headrace::flow

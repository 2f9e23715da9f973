#include "execute/call_stores.hpp"

#include <algorithm>

#include "graph/fail.hpp"
#include "transfer/callers_store.hpp"

namespace headrace::execute {

void CallStores::clear() {
  stores_.clear();
  windows_.clear();
}

transfer::Array CallStores::add(const graph::Port& port, int rank, const detail::ViewData& view,
                                bool is_output) {
  const detail::StoreData& data = *view.store;
  const auto& [shape, chunks, name] = data.layout;
  const auto refuse = [&](const std::string& why) {
    fail("{} '{}' {}", is_output ? "output" : "input", port.name, why);
  };
  if (!are_allowed) refuse("is a store, which only a run takes; give an array in memory");
  if (data.writable != is_output) refuse("is a sink, which cannot be read");
  if (chunks.size() > 0 && (chunks.size() != shape.size() || std::ranges::min(chunks) < 1)) {
    refuse(fmt::format("has shape {}, which cannot have chunks of {}", graph::to_string(shape),
                       graph::to_string(chunks)));
  }

  const transfer::CallersAxes axes{shape, static_cast<int>(view.extents.size()), rank};
  const auto element_bytes = static_cast<std::int64_t>(view.type->size);
  std::shared_ptr<transfer::CallersStore> store;
  if (is_output) {
    store = std::make_shared<transfer::SinkStore>(data, axes, element_bytes);
  } else {
    store = std::make_shared<transfer::SourceStore>(data, axes, element_bytes);
  }
  for (const auto& [earlier_port, earlier] : stores_) {
    const detail::StoreData& other = earlier->data();
    if (is_output && (&other == &data || (!name.empty() && other.layout.name == name))) {
      refuse(
          fmt::format("is the store of {} '{}'{}; write to another",
                      other.writable ? "output" : "input", earlier_port->name,
                      other.writable ? "" : ", which a failed run would leave half overwritten"));
    }
    if (is_output && !other.writable && may_be_one_store(earlier->whole(), store->whole()))
      earlier->read_once();
  }
  stores_.push_back({&port, store});
  return store->whole();
}

std::int64_t CallStores::buffer_bytes(std::int64_t host_bytes) {
  return std::clamp(host_bytes / 16, std::int64_t{16} << 10, std::int64_t{64} << 20);
}

void CallStores::open(transfer::PagePool& pool, std::int64_t host_bytes) const {
  for (const Entry& entry : stores_)
    entry.store->open(pool, buffer_bytes(host_bytes) / std::ssize(stores_));
}

void CallStores::set_windows(const Windows& windows) {
  windows_.clear();
  for (const auto& [port, store] : stores_) {
    const auto window = windows.find(port->name);
    if (store->data().writable && window != windows.end())
      windows_.push_back({port->field, store->axes().section_of(window->second)});
  }
}

Region CallStores::region_of(graph::FieldId field, const transfer::Section& section) const {
  const auto field_of = [](const Entry& entry) { return entry.port->field; };
  return std::ranges::find(stores_, field, field_of)->store->axes().region_of(section);
}

}  // namespace headrace::execute

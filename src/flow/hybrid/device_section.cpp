#include "flow/hybrid/device_section.hpp"

#include <utility>

#include "device/cuda/cuda_backend.hpp"
#include "flow/steps/memory.hpp"

namespace headrace::flow {

DeviceSection::DeviceSection(const Setting& setting, const Layout& layout, device::Backend& backend,
                             std::function<void(Parcel&)> done)
    : SectionWork(setting),
      layout_(layout),
      backend_(backend),
      done_(std::move(done)),
      parcels_(setting.slots) {
  waiting_.reserve(layout.tokens);
  thread_ = std::jthread([this] { serve(); });
}

DeviceSection::~DeviceSection() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_one();
}

void DeviceSection::submit(Parcel& parcel) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(&parcel);
  changed_.notify_one();
}

Parcel* DeviceSection::next_parcel() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || !waiting_.empty(); });
  if (waiting_.empty()) return nullptr;
  Parcel* parcel = waiting_.front();
  waiting_.erase(waiting_.begin());
  return parcel;
}

void DeviceSection::serve() {
  setting().failure.guard([&] {
    prepare();
    run();
  });
  for (const int slot : unfinished()) done_(*parcels_[slot]);
  while (Parcel* parcel = next_parcel()) done_(*parcel);
}

void DeviceSection::prepare() {
  device::cuda::bind_thread(backend_);
  setting().engine.queue().use_own_stream();
  transfer::Link& link = setting().engine.link();
  std::int64_t staged = setting().section.lasting_bytes;
  for (const int wire : setting().section.uploads) {
    if (layout_.homes[wire] != Home::partition) continue;
    const detail::ViewData& all = *setting().wiring.wires[wire].written->contents;
    const std::int64_t bytes = bytes_of(*all.type, all.extents);
    if (link.may_stage(bytes_at(all.data, bytes))) staged += bytes;
  }
  if (staged > 0) link.reserve(staged);
  fill_lasting_arrays();
}

bool DeviceSection::has_next(std::int64_t /*under_way*/) {
  const std::scoped_lock lock(mutex_);
  return !waiting_.empty();
}

bool DeviceSection::take(int slot) {
  parcels_[slot] = next_parcel();
  return parcels_[slot] != nullptr;
}

void DeviceSection::add_copies(int slot, int wire, const Copies& copies) {
  const Parcel& parcel = *parcels_[slot];
  copies.add(parcel.on_host[wire], address(slot, wire),
             setting().wiring.wires[wire].bytes((*parcel.shapes)[wire]));
}

void DeviceSection::launch(int slot, device::Queue& queue) {
  Parcel& parcel = *parcels_[slot];
  for (int node = setting().section.begin; node < setting().section.end; ++node)
    parcel.call(parcel.callers[node], &queue, [&](int wire) { return address(slot, wire); });
}

void DeviceSection::finish(int slot) {
  Parcel& parcel = *parcels_[slot];
  for (int node = setting().section.begin; node < setting().section.end; ++node)
    parcel.callers[node].finish();
  done_(parcel);
}

}  // namespace headrace::flow

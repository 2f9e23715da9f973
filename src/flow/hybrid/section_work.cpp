#include "flow/hybrid/section_work.hpp"

#include "flow/steps/memory.hpp"

namespace headrace::flow {

void SectionWork::Copies::add(std::byte* on_host, std::byte* on_gpu, std::int64_t bytes) const {
  transfer.add(bytes_at(uploads ? on_gpu : on_host, bytes),
               bytes_at(uploads ? on_host : on_gpu, bytes));
}

std::byte* SectionWork::address(int slot, int wire) const {
  const Section& section = setting_.section;
  return setting_.memory + section.lasting_bytes +
         setting_.frames * (slot * section.slot_bytes + section.offsets[wire]);
}

void SectionWork::fill_lasting_arrays() const {
  for_each_node([&](const Node& node, std::byte* lasting) {
    fill_lasting(node, lasting, &setting_.engine.link());
  });
}

void SectionWork::run() {
  taken_ = finished_ = 0;
  setting_.engine.run(*this, setting_.slots);
}

std::vector<int> SectionWork::unfinished() const {
  std::vector<int> slots;
  for (std::int64_t number = finished_; number < taken_; ++number)
    slots.push_back(static_cast<int>(number % setting_.slots));
  return slots;
}

// Only with nothing under way may `take` sleep, as this thread also drives the lanes.
bool SectionWork::may_upload() {
  setting_.failure.cancel_if_happened();
  for (; finished_ < taken_; ++finished_) {
    const auto slot = static_cast<int>(finished_ % setting_.slots);
    const transfer::Transfer* down = downloads_[slot];
    if (down == nullptr || !down->settled() || !down->event()->reached()) break;
    finish(slot);
  }
  const std::int64_t under_way = taken_ - finished_;
  return under_way == 0 || (under_way < setting_.slots && has_next(under_way));
}

bool SectionWork::upload(transfer::Turn turn, transfer::Transfer& copies) {
  if (!take(turn.slot)) return false;
  downloads_[turn.slot] = nullptr;
  ++taken_;
  setting_.failure.cancel_if_happened();
  for (const int wire : setting_.section.uploads) add_copies(turn.slot, wire, {copies, true});
  return true;
}

void SectionWork::compute(transfer::Turn turn, device::Queue& queue) { launch(turn.slot, queue); }

void SectionWork::download(transfer::Turn turn, transfer::Transfer& copies) {
  downloads_[turn.slot] = &copies;
  for (const int wire : setting_.section.downloads) add_copies(turn.slot, wire, {copies, false});
}

}  // namespace headrace::flow

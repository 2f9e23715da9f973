// The upload, run and download of one section on the transfer engine, for tokens or for batches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "flow/hybrid/layout.hpp"
#include "flow/steps/caller.hpp"
#include "flow/steps/failure.hpp"
#include "transfer/engine.hpp"

namespace headrace::flow {

/// A subclass says what each slot holds. Slots finish in the order in which they were taken.
class SectionWork : transfer::Work {
 public:
  struct Setting {
    const Wiring& wiring;
    const Section& section;
    transfer::Engine& engine;
    Failure& failure;
    /// The nodes' lasting arrays, and then the slots.
    std::byte* memory;
    int slots;
    /// That a slot has room for.
    int frames = 1;
  };

 protected:
  /// One slot's uploads, or its downloads.
  struct Copies {
    transfer::Transfer& transfer;
    bool uploads;

    void add(std::byte* on_host, std::byte* on_gpu, std::int64_t bytes) const;
  };

  explicit SectionWork(const Setting& setting) : setting_(setting), downloads_(setting.slots) {}

  const Setting& setting() const { return setting_; }
  std::byte* address(int slot, int wire) const;
  /// Calls `visit(node, lasting)`.
  template <class Visit>
  void for_each_node(const Visit& visit) const {
    std::byte* lasting = setting_.memory;
    for (int index = setting_.section.begin; index < setting_.section.end; ++index) {
      visit(setting_.wiring.nodes[index], lasting);
      lasting += lasting_bytes(setting_.wiring.nodes[index]);
    }
  }
  void fill_lasting_arrays() const;
  /// Until `take` gives false.
  void run();
  /// The slots that a run which threw had taken, and not finished.
  std::vector<int> unfinished() const;

 private:
  /// Whether `take` would return at once with more. It is asked only while others are under way.
  virtual bool has_next(std::int64_t under_way) = 0;
  /// May block. False at the end.
  virtual bool take(int slot) = 0;
  virtual void add_copies(int slot, int wire, const Copies& copies) = 0;
  virtual void launch(int slot, device::Queue& queue) = 0;
  /// Its downloads are complete.
  virtual void finish(int slot) = 0;

  bool may_upload() final;
  bool upload(transfer::Turn turn, transfer::Transfer& copies) final;
  void compute(transfer::Turn turn, device::Queue& queue) final;
  void download(transfer::Turn turn, transfer::Transfer& copies) final;

  Setting setting_;
  /// By slot.
  std::vector<const transfer::Transfer*> downloads_;
  std::int64_t taken_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace headrace::flow

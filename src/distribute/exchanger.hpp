// Carries out exchanges. The transfer engine packs and unpacks the messages, in pinned memory or,
// if MPI takes that, in the device's own.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "distribute/communicator.hpp"
#include "distribute/exchange.hpp"
#include "transfer/block.hpp"
#include "transfer/engine.hpp"

namespace headrace::distribute {

class Exchanger {
 public:
  Exchanger(const Communicator& communicator, device::Backend& backend, transfer::Engine& engine,
            Memory mail_memory);

  /// For the largest exchange. Returns the bytes that this holds on the device.
  std::int64_t reserve(std::int64_t sent_bytes, std::int64_t received_bytes);

  // An exchange takes these steps. Launches that follow `pack` run beside the others, so they may
  // not touch what it fills, nor write what it sends.
  /// After the work that the engine's queue has so far. `arrays` is by buffer.
  void pack(const Exchange& exchange, std::span<const transfer::Array> arrays);
  void post();
  /// Optional, and lets the messages move on.
  bool has_arrived();
  /// Later work in the queue sees the filled buffers.
  void unpack();

  /// All the steps.
  void carry_out(const Exchange& exchange, std::span<const transfer::Array> arrays);
  /// Waits for the messages that were sent.
  void finish() { await(sends_); }

 private:
  transfer::Array array_of(const Parcel& parcel) const;
  /// Calls `visit(array, dense)` with each parcel and its place in the mailbox.
  template <class Visit>
  void for_each_parcel(const Messages& messages, const transfer::Block& box, Visit visit) const;
  template <class Start>
  void start_all(const Messages& messages, const transfer::Block& box,
                 std::vector<MPI_Request>& requests, Start start) const;
  void settle(const transfer::Transfer& transfer);

  const Communicator& communicator_;
  device::Backend& backend_;
  transfer::Engine& engine_;
  Memory mail_memory_;
  transfer::Block outbox_;
  transfer::Block inbox_;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Request> receives_;
  // Of the exchange under way.
  const Exchange* exchange_ = nullptr;
  std::span<const transfer::Array> arrays_;
  transfer::Transfer packing_;
  transfer::Transfer copying_;
  transfer::Transfer unpacking_;
};

}  // namespace headrace::distribute

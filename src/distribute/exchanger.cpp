#include "distribute/exchanger.hpp"

#include <algorithm>
#include <functional>

namespace headrace::distribute {

using transfer::Array;

Exchanger::Exchanger(const Communicator& communicator, device::Backend& backend,
                     transfer::Engine& engine, Memory mail_memory)
    : communicator_(communicator), backend_(backend), engine_(engine), mail_memory_(mail_memory) {}

std::int64_t Exchanger::reserve(std::int64_t sent_bytes, std::int64_t received_bytes) {
  outbox_.at_least(sent_bytes, backend_, mail_memory_);
  inbox_.at_least(received_bytes, backend_, mail_memory_);
  return mail_memory_ == Memory::device ? outbox_.bytes() + inbox_.bytes() : 0;
}

Array Exchanger::array_of(const Parcel& parcel) const {
  return arrays_[parcel.buffer].part(parcel.place);
}

template <class Visit>
void Exchanger::for_each_parcel(const Messages& messages, const transfer::Block& box,
                                Visit visit) const {
  std::byte* next = box.data();
  for (const auto& [peer, parcels] : messages.by_peer()) {
    for (const Parcel& parcel : parcels) {
      visit(array_of(parcel), dense_like(array_of(parcel), next));
      next += parcel.bytes;
    }
  }
}

// Messages between two ranks keep their order, so one tag serves.
template <class Start>
void Exchanger::start_all(const Messages& messages, const transfer::Block& box,
                          std::vector<MPI_Request>& requests, Start start) const {
  std::byte* next = box.data();
  for (const auto& [peer, parcels] : messages.by_peer()) {
    std::int64_t left = 0;
    for (const Parcel& parcel : parcels) left += parcel.bytes;
    while (left > 0) {
      const std::int64_t bytes = std::min(left, kMostMessageBytes);
      start(next, static_cast<int>(bytes), MPI_BYTE, peer, 0, communicator_.handle(),
            &requests.emplace_back());
      next += bytes;
      left -= bytes;
    }
  }
}

void Exchanger::settle(const transfer::Transfer& transfer) {
  using Progress = transfer::Link::Progress;
  const auto step = [&] { return transfer.settled() ? Progress::finished : Progress::none; };
  engine_.link().drive(std::cref(step));
}

void Exchanger::pack(const Exchange& exchange, std::span<const Array> arrays) {
  exchange_ = &exchange;
  arrays_ = arrays;
  if (exchange.sent.bytes() > 0) await(sends_);
  const std::shared_ptr<device::Event> computed = engine_.queue().record();
  for (transfer::Transfer* transfer : {&packing_, &copying_}) {
    transfer->clear();
    transfer->after(computed);
  }
  for_each_parcel(exchange.sent, outbox_,
                  [&](const Array& array, const Array& dense) { packing_.add(dense, array); });
  for (const auto& [to, from] : exchange.copies) copying_.add(array_of(to), array_of(from));
  engine_.link().download(packing_);
  engine_.link().upload(copying_);
}

// The packing follows all earlier work, so with its end the inbox has been emptied too.
void Exchanger::post() {
  settle(packing_);
  settle(copying_);
  if (exchange_->sent.bytes() + exchange_->received.bytes() == 0) return;
  packing_.event()->wait();
  start_all(exchange_->received, inbox_, receives_, MPI_Irecv);
  start_all(exchange_->sent, outbox_, sends_, MPI_Isend);
}

bool Exchanger::has_arrived() {
  const bool sent = poll(sends_);
  return poll(receives_) && sent;
}

void Exchanger::unpack() {
  await(receives_);
  unpacking_.clear();
  for_each_parcel(exchange_->received, inbox_,
                  [&](const Array& array, const Array& dense) { unpacking_.add(array, dense); });
  engine_.link().upload(unpacking_);
  settle(unpacking_);
  engine_.queue().wait_for(*unpacking_.event());
}

void Exchanger::carry_out(const Exchange& exchange, std::span<const Array> arrays) {
  if (exchange.empty()) return;
  pack(exchange, arrays);
  post();
  unpack();
}

}  // namespace headrace::distribute

#include "flow/network/wait_graph.hpp"

#include <utility>

#include <headrace/process_network.hpp>

namespace headrace::flow {
namespace {

using Party = WaitGraph::Party;

bool waits_in_a_circle(const Party& first) {
  const Party* party = first.wait->peer;
  while (party != &first && party->wait) party = party->wait->peer;
  return party == &first;
}

std::string describe_circle(const Party& first) {
  std::string text = "deadlock: ";
  bool full = false;
  const Party* party = &first;
  do {
    const WaitGraph::Wait& wait = *party->wait;
    const bool writes = wait.access == detail::Access::writes;
    text += (party == &first ? "'" : "; '") + party->name + "' waits for '" + wait.peer->name +
            (writes ? "' to free a slot of '" : "' to write '") + std::string(wait.array) + "'";
    full = full || writes;
    party = wait.peer;
  } while (party != &first);
  return text + (full ? ". More slots may help" : ". A cycle needs initial tokens");
}

}  // namespace

Party& WaitGraph::join(std::string name) {
  const Lock held = lock();
  Party& party = parties_.emplace_back();
  party.name = std::move(name);
  return party;
}

void WaitGraph::wait(Lock& lock, Party& party, const Wait& wait) {
  party.wait = wait;
  if (waits_in_a_circle(party)) {
    const std::string circle = describe_circle(party);
    party.wait.reset();
    lock.unlock();
    failure_.record(std::make_exception_ptr(Deadlock(circle)));
  } else {
    party.woken.wait(lock, [&] { return !party.wait || failure_.happened(); });
    party.wait.reset();
  }
  failure_.cancel_if_happened();
}

void WaitGraph::wake(Party& party, const void* buffer) {
  if (!party.wait || party.wait->buffer != buffer) return;
  party.wait.reset();
  party.woken.notify_one();
}

void WaitGraph::wake_all() {
  const Lock held = lock();
  for (Party& party : parties_) party.woken.notify_one();
}

}  // namespace headrace::flow

// The sources and sinks among a call's arrays.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <headrace/store.hpp>

#include "graph/graph.hpp"
#include "transfer/store.hpp"

namespace headrace::transfer {
class CallersStore;
class PagePool;
}  // namespace headrace::transfer

namespace headrace::execute {

/// By name: the part of each sink that a run computes. It leaves out the other outputs.
using Windows = std::map<std::string, Region>;
/// By input: the regions that such a run reads.
using InputRegions = std::map<std::string, std::vector<Region>>;

struct Window {
  graph::FieldId field;
  transfer::Section section;
};

class CallStores {
 public:
  /// Whether the call's user can take any.
  bool are_allowed = false;

  bool empty() const { return stores_.empty(); }
  void clear();
  /// `view` has lost the axes of its element. Throws unless the store can take part beside those
  /// before it.
  transfer::Array add(const graph::Port& port, int rank, const detail::ViewData& view,
                      bool is_output);
  /// Before the run. The caller is asked for pieces that suit this much of the host's memory.
  void open(transfer::PagePool& pool, std::int64_t host_bytes) const;
  /// What their buffers take of that.
  static std::int64_t buffer_bytes(std::int64_t host_bytes);

  /// Replaces the windows. With none, a run computes all.
  void set_windows(const Windows& windows);
  const std::vector<Window>& windows() const { return windows_; }
  Region region_of(graph::FieldId field, const transfer::Section& section) const;

 private:
  struct Entry {
    const graph::Port* port;
    std::shared_ptr<transfer::CallersStore> store;
  };

  std::vector<Entry> stores_;
  std::vector<Window> windows_;
};

}  // namespace headrace::execute

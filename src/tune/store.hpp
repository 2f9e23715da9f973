// Tuned plans on disk, a file each. A store that cannot be read or written costs a note on stderr.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <headrace/program.hpp>

#include "execute/executor.hpp"

namespace headrace::tuning {

/// What a plan was tuned for.
struct StoreKey {
  std::string pipeline;
  std::string device;
  std::string sizes;
  /// Those of the `Options` that bear on the best plan.
  std::string options;

  bool operator==(const StoreKey&) const = default;
};

StoreKey store_key(const graph::Graph& graph, const graph::Sizes& sizes,
                   const device::Backend& backend, const Options& options);

struct StoreEntry {
  StoreKey key;
  plan::Plan plan;
  /// Over the default plan; 0 if it was not measured.
  double speedup = 0;
};

std::string to_json(const StoreEntry& entry);
StoreEntry entry_from_json(std::string_view text);

class Store {
 public:
  /// With an empty path, it holds nothing and takes nothing.
  explicit Store(std::filesystem::path directory) : directory_(std::move(directory)) {}
  /// `Options::plan_store`, else HEADRACE_PLAN_STORE, else "plans" in the kernel cache.
  static Store chosen_by(const Options& options);

  const std::filesystem::path& directory() const { return directory_; }
  std::filesystem::path path_of(const StoreKey& key) const;
  bool exists() const;
  /// Makes the directory. The note comes now if no entry could be written there.
  void prepare() const;

  /// Nothing, too, for an entry that is damaged, foreign or not legal once it is upgraded.
  std::optional<plan::Plan> find(const StoreKey& key, const graph::Graph& graph,
                                 const plan::Machine& machine) const;
  void put(const StoreEntry& entry) const;
  /// Yields to a faster plan that another tuner has stored. `beaten` is the one that this tuner
  /// saw.
  void offer(const StoreEntry& entry, const std::optional<plan::Plan>& beaten) const;

 private:
  std::optional<StoreEntry> read(const StoreKey& key) const;
  /// Calls `action` under the writers' lock.
  void change(const std::function<void()>& action) const;
  void write(const StoreEntry& entry) const;

  std::filesystem::path directory_;
};

/// Looks in the store that the options choose.
execute::PlanSource stored_plans(const std::shared_ptr<device::Backend>& backend,
                                 const Options& options);

}  // namespace headrace::tuning

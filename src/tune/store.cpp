#include "tune/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "device/counters.hpp"
#include "device/digest.hpp"
#include "device/disk_cache.hpp"
#include "device/files.hpp"
#include "device/note.hpp"
#include "graph/fail.hpp"
#include "plan/schedule.hpp"
#include "plan/upgrade.hpp"
#include "tune/identity.hpp"

namespace headrace::tuning {
namespace {

namespace fs = std::filesystem;

constexpr int kStoreVersion = 1;
constexpr std::uintmax_t kMostEntryMebibytes = 16;

/// Keeps other writers out, in any process, while it lives. Readers need no lock.
class WriterLock {
 public:
  explicit WriterLock(const fs::path& directory)
      : file_(::open((directory / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    while (file_.descriptor() < 0 || ::flock(file_.descriptor(), LOCK_EX) != 0) {
      if (errno == EINTR && file_.descriptor() >= 0) continue;
      throw Error(device::last_system_error());
    }
  }

 private:
  device::File file_;
};

void require_same_key(const StoreKey& found, const StoreKey& wanted) {
  if (found.pipeline != wanted.pipeline) fail("it was tuned for another pipeline");
  if (found.device != wanted.device)
    fail("it was tuned for the device '{}', not '{}'", found.device, wanted.device);
  if (found != wanted) fail("it was tuned for other sizes or options");
}

}  // namespace

StoreKey store_key(const graph::Graph& graph, const graph::Sizes& sizes,
                   const device::Backend& backend, const Options& options) {
  std::string sizes_text = size_class(graph, sizes);
  if (const graph::AxisOrder& order = graph.order; !order.is_as_written()) {
    sizes_text +=
        fmt::format(", axes [{}], {} channels, inner axes [{}]", fmt::join(order.axes, " "),
                    order.channels, fmt::join(order.inner_axes, " "));
  }
  return {pipeline_digest(graph),
          fmt::format("{}, {} cores", backend.model(), backend.machine().cores),
          std::move(sizes_text),
          fmt::format("exact {}, memory limit {}", options.exact,
                      options.memory_limit ? std::to_string(*options.memory_limit) : "none")};
}

// An entry is a plan with one more key, so it serves wherever a plan does.
std::string to_json(const StoreEntry& entry) {
  const nlohmann::ordered_json tuned{
      {"version", kStoreVersion}, {"pipeline", entry.key.pipeline}, {"device", entry.key.device},
      {"sizes", entry.key.sizes}, {"options", entry.key.options},   {"speedup", entry.speedup}};
  return plan::to_json(entry.plan).insert(1, fmt::format("\n  \"tuned\": {},", tuned.dump()));
}

StoreEntry entry_from_json(std::string_view text) try {
  plan::Plan plan = plan::from_json(text);  // first, for its limits of size and nesting
  const auto tuned = nlohmann::ordered_json::parse(text).at("tuned");
  if (tuned.at("version") != kStoreVersion) {
    fail("it has store version {}; this Headrace reads {}", tuned.at("version").dump(),
         kStoreVersion);
  }
  return {{tuned.at("pipeline"), tuned.at("device"), tuned.at("sizes"), tuned.at("options")},
          std::move(plan),
          tuned.at("speedup")};
} catch (const nlohmann::json::exception& error) {
  fail("it does not say what it was tuned for: {}", error.what());
}

Store Store::chosen_by(const Options& options) {
  if (options.plan_store) return Store(*options.plan_store);
  if (const std::string chosen = device::environment("HEADRACE_PLAN_STORE"); !chosen.empty())
    return Store(chosen == "none" ? "" : chosen);
  const fs::path cache = device::DiskCache::from_environment().directory();
  return Store(cache.empty() ? cache : cache / "plans");
}

fs::path Store::path_of(const StoreKey& key) const {
  const std::array<std::string_view, 4> parts{key.pipeline, key.device, key.sizes, key.options};
  return directory_ / fmt::format("{}.v{}.json", device::digest(parts), kStoreVersion);
}

bool Store::exists() const {
  std::error_code error;
  const fs::file_status status = fs::status(directory_, error);
  if (status.type() == fs::file_type::not_found) return false;
  if (fs::is_directory(status) && ::access(directory_.c_str(), X_OK) == 0) return true;
  const bool is_other = fs::exists(status) && !fs::is_directory(status);
  device::note_once(directory_, fmt::format("the plan store {} is off: {}", directory_.string(),
                                            is_other ? "it is not a directory"
                                            : error  ? error.message()
                                                     : device::last_system_error()));
  return false;
}

void Store::change(const std::function<void()>& action) const try {
  if (directory_.empty()) return;
  // Its parent may be the kernel cache, which has to be made private.
  const std::optional<std::string> obstacle = device::DiskCache(directory_, 1).prepare();
  std::error_code ignored;
  if (obstacle && !fs::is_directory(directory_, ignored)) throw Error(*obstacle);
  const WriterLock lock(directory_);
  action();
} catch (const Error& error) {
  device::note_once(directory_,
                    fmt::format("cannot write to the plan store {}, so plans last for this process "
                                "alone: {}; set HEADRACE_PLAN_STORE",
                                directory_.string(), error.what()));
}

void Store::prepare() const {
  change([] {});
}

std::optional<StoreEntry> Store::read(const StoreKey& key) const {
  const fs::path path = path_of(key);
  std::error_code error;
  if (!fs::exists(path, error) && !error) return std::nullopt;
  StoreEntry entry =
      entry_from_json(device::read_file(path, kMostEntryMebibytes, "it cannot be read"));
  require_same_key(entry.key, key);
  return entry;
}

std::optional<plan::Plan> Store::find(const StoreKey& key, const graph::Graph& graph,
                                      const plan::Machine& machine) const try {
  std::optional<StoreEntry> entry = exists() ? read(key) : std::nullopt;
  if (!entry) return std::nullopt;
  make_schedule(graph, upgraded(graph, entry->plan, machine), machine);
  return std::move(entry->plan);
} catch (const Error& error) {
  device::note_once(fmt::format("not using the tuned plan {}: {}; delete the file, or tune again",
                                path_of(key).string(), error.what()));
  return std::nullopt;
}

void Store::write(const StoreEntry& entry) const {
  const device::Draft draft(path_of(entry.key));
  draft.create(to_json(entry));
  if (::fsync(draft.descriptor()) != 0) draft.refuse();
  draft.commit();
}

void Store::put(const StoreEntry& entry) const {
  change([&] { write(entry); });
}

void Store::offer(const StoreEntry& entry, const std::optional<plan::Plan>& beaten) const {
  change([&] {
    try {
      const std::optional<StoreEntry> rival = read(entry.key);
      if (rival && rival->plan != beaten && rival->speedup > entry.speedup) return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged entry is replaced
    }
    write(entry);
  });
}

execute::PlanSource stored_plans(const std::shared_ptr<device::Backend>& backend,
                                 const Options& options) {
  return [backend, options, store = Store::chosen_by(options)](
             const graph::Graph& graph, const graph::Sizes& sizes) -> std::optional<plan::Plan> {
    if (!store.exists()) return std::nullopt;
    auto plan = store.find(store_key(graph, sizes, *backend, options), graph, backend->machine());
    if (!plan) return std::nullopt;
    ++device::counters().plans_from_store;
    return upgraded(graph, *plan, backend->machine());
  };
}

}  // namespace headrace::tuning

#include "usercode/registry.hpp"

#include <algorithm>
#include <mutex>
#include <tuple>

#include <headrace/detail/stage_headers.hpp>

namespace headrace::usercode {
namespace {

using Definitions = std::map<std::string, std::string>;

struct Registration {
  std::size_t listed = 0;
  std::vector<EmbeddedFile> files;
  Definitions definitions;
  std::vector<std::shared_ptr<const Unit>> units;  // made at first use
};

struct Registry {
  std::mutex mutex;
  std::map<const detail::StageHeaders*, Registration> registrations;
  std::vector<std::shared_ptr<const Unit>> lasting;
};

Registry& stage_registry() {
  static Registry registry;
  return registry;
}

// Leaving out the rest keeps a kernel in the cache when an unrelated definition changes.
Definitions mentioned_definitions(const Unit& unit, const Definitions& all) {
  Definitions mentioned;
  for (const auto& [name, value] : all) {
    for (const auto& header : unit.headers) {
      const bool read_by_assert = name == "NDEBUG" && header->words.contains("assert");
      if (header->pastes || header->words.contains(name) || read_by_assert) {
        mentioned.emplace(name, value);
      }
    }
  }
  return mentioned;
}

void make_units(Registration& registration) {
  for (std::size_t root = 0; root < registration.listed; ++root) {
    Unit unit{prepare_headers(registration.files, root), {}};
    unit.definitions = mentioned_definitions(unit, registration.definitions);
    registration.units.push_back(std::make_shared<Unit>(std::move(unit)));
  }
}

}  // namespace

void register_unit(std::vector<EmbeddedFile> files) {
  Registration registration{1, std::move(files), {}, {}};
  make_units(registration);
  Registry& registry = stage_registry();
  const std::lock_guard lock(registry.mutex);
  registry.lasting.push_back(registration.units.front());
}

std::vector<std::shared_ptr<const Unit>> registered_units() {
  Registry& registry = stage_registry();
  const std::lock_guard lock(registry.mutex);
  std::vector<std::shared_ptr<const Unit>> units = registry.lasting;
  for (auto& [owner, registration] : registry.registrations) {
    if (registration.units.empty()) make_units(registration);
    units.insert(units.end(), registration.units.begin(), registration.units.end());
  }
  std::ranges::sort(units, {}, [](const auto& unit) {
    return std::tuple<std::size_t, const std::string&, const Definitions&>(
        unit->headers.size(), unit->headers[0]->file.name, unit->definitions);
  });
  return units;
}

}  // namespace headrace::usercode

namespace headrace::detail {

StageHeaders::StageHeaders(std::size_t listed, std::initializer_list<File> files,
                           std::initializer_list<Definition> definitions) {
  usercode::Registration registration;
  registration.listed = listed;
  for (const File& file : files) {
    auto& copy = registration.files.emplace_back();
    copy.path = file.path;
    copy.text = file.text;
    for (const auto& [spelling, index] : file.includes) copy.includes.emplace(spelling, index);
  }
  for (const auto& [name, value] : definitions) registration.definitions.emplace(name, value);

  auto& registry = usercode::stage_registry();
  const std::lock_guard lock(registry.mutex);
  registry.registrations.emplace(this, std::move(registration));
}

StageHeaders::~StageHeaders() {
  auto& registry = usercode::stage_registry();
  const std::lock_guard lock(registry.mutex);
  registry.registrations.erase(this);
}

}  // namespace headrace::detail

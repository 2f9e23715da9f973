#include "plan/plan.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "graph/fail.hpp"

namespace headrace::plan {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFormat = "headrace-plan";
constexpr int kVersion = 1;
constexpr std::size_t kMaxPlanBytes = std::size_t{16} << 20;
constexpr int kMaxPlanNesting = 8;
constexpr int kMaxPlanKeys = 64;
constexpr int kMaxPlanContainers = 1 << 16;
constexpr std::int64_t kMaxPlanNumber = 1 << 30;

template <class Owner>
struct Setting {
  const char* key;
  int Owner::*member;
};
constexpr auto kConfigSettings =
    std::to_array<Setting<KernelConfig>>({{"steps", &KernelConfig::steps},
                                          {"width", &KernelConfig::width},
                                          {"rows", &KernelConfig::rows},
                                          {"depth", &KernelConfig::depth},
                                          {"unroll", &KernelConfig::unroll},
                                          {"prefetch", &KernelConfig::prefetch},
                                          {"warps", &KernelConfig::warps},
                                          {"table", &KernelConfig::table},
                                          {"strips", &KernelConfig::strips}});
constexpr auto kMemberSettings = std::to_array<Setting<Membership>>(
    {{"part", &Membership::part}, {"share", &Membership::share}});
constexpr auto kPartSettings = std::to_array<Setting<Part>>({{"frames", &Part::frames},
                                                             {"batch", &Part::batch},
                                                             {"sms", &Part::sms},
                                                             {"blocks", &Part::blocks},
                                                             {"trigger_sms", &Part::trigger_sms},
                                                             {"period_ns", &Part::period_ns},
                                                             {"timeout_ms", &Part::timeout_ms}});

std::string excerpt(const Json& value) { return value.dump(-1, ' ', true).substr(0, 60); }

const Json& member_of(const Json& object, const char* key, std::string_view where) {
  if (!object.is_object() || !object.contains(key)) fail("{} has no \"{}\"", where, key);
  return object[key];
}

const Json& list_of(const Json& object, const char* key, std::string_view where) {
  const Json& list = member_of(object, key, where);
  if (!list.is_array()) fail("{}: \"{}\" is {}, not a list", where, key, excerpt(list));
  return list;
}

int positive_number(const Json& value, std::string_view key, std::string_view where) {
  if (!value.is_number_integer() || value < 1 || value > kMaxPlanNumber) {
    fail("{}: \"{}\" has {}, not a whole number from 1 to {}", where, key, excerpt(value),
         kMaxPlanNumber);
  }
  return value.get<int>();
}

template <class Enum>
Enum named_choice(const Json& object, const char* key, std::initializer_list<Enum> choices,
                  std::string_view where) {
  const Json& value = member_of(object, key, where);
  std::string known;
  for (const Enum choice : choices) {
    if (value == std::string(name_of(choice))) return choice;
    known += fmt::format("{}\"{}\"", known.empty() ? "" : ", ", name_of(choice));
  }
  fail("{}: \"{}\" is {}, not one of {}", where, key, excerpt(value), known);
}

/// Returns whether `key` is one of the settings.
template <class Owner, std::size_t Count>
bool read_setting(const std::array<Setting<Owner>, Count>& settings, const std::string& key,
                  const Json& value, Owner& owner, std::string_view where) {
  const auto setting = std::ranges::find(settings, key, &Setting<Owner>::key);
  if (setting != settings.end()) owner.*setting->member = positive_number(value, key, where);
  return setting != settings.end();
}

/// Leaves out those that have their default.
template <class Owner, std::size_t Count>
void write_settings(const std::array<Setting<Owner>, Count>& settings, const Owner& owner,
                    Json& object) {
  for (const auto& [key, member] : settings) {
    if (owner.*member != Owner{}.*member) object[key] = owner.*member;
  }
}

std::vector<std::int64_t> positive_numbers(const Json& object, const char* key,
                                           std::string_view where) {
  std::vector<std::int64_t> numbers;
  for (const Json& value : list_of(object, key, where))
    numbers.push_back(positive_number(value, key, where));
  return numbers;
}

GroupPlan parse_group(const Json& object, const std::string& where) {
  GroupPlan group;
  for (const Json& stage : list_of(object, "stages", where)) {
    if (!stage.is_string()) fail("{}: the stage {} is not a name", where, excerpt(stage));
    group.stages.push_back(stage.get<std::string>());
  }
  group.config.kind =
      named_choice(object, "kind",
                   {Kind::direct, Kind::tile, Kind::march, Kind::planes, Kind::collective}, where);
  for (const auto& entry : object.items()) {
    const std::string& key = entry.key();
    if (key == "tile") {
      group.config.tile = positive_numbers(object, "tile", where);
    } else if (key == "grain") {
      group.membership.grain = positive_numbers(object, "grain", where);
    } else if (key != "stages" && key != "kind" &&
               !read_setting(kConfigSettings, key, entry.value(), group.config, where) &&
               !read_setting(kMemberSettings, key, entry.value(), group.membership, where)) {
      fail("{} has the unknown key {}", where, excerpt(key));
    }
  }
  return group;
}

Part parse_part(const Json& object, const std::string& where) {
  Part part{
      named_choice(object, "model", {Model::megakernel, Model::coarse, Model::fine}, where),
      named_choice(object, "scheduler",
                   {Scheduler::counter, Scheduler::timer, Scheduler::event, Scheduler::ticket},
                   where)};
  for (const auto& entry : object.items()) {
    const std::string& key = entry.key();
    if (key != "model" && key != "scheduler" &&
        !read_setting(kPartSettings, key, entry.value(), part, where)) {
      fail("{} has the unknown key {}", where, excerpt(key));
    }
  }
  return part;
}

Json json_of(const GroupPlan& group) {
  Json object{{"stages", group.stages}, {"kind", name_of(group.config.kind)}};
  if (!group.config.tile.empty()) object["tile"] = group.config.tile;
  write_settings(kConfigSettings, group.config, object);
  write_settings(kMemberSettings, group.membership, object);
  if (!group.membership.grain.empty()) object["grain"] = group.membership.grain;
  return object;
}

Json json_of(const Part& part) {
  Json object{{"model", name_of(part.model)}, {"scheduler", name_of(part.scheduler)}};
  write_settings(kPartSettings, part, object);
  return object;
}

/// A member of the root, with an item on each line.
std::string list_text(const char* key, const auto& items) {
  std::string lines;
  for (const auto& item : items)
    lines += (lines.empty() ? "\n    " : ",\n    ") + json_of(item).dump();
  return fmt::format(",\n  \"{}\": [{}\n  ]", key, lines);
}

/// A pass that keeps nothing: with a callback, keeping a list of objects takes quadratic time.
/// So does an object with many keys.
void require_modest(std::string_view text) {
  std::array<int, kMaxPlanNesting + 1> keys{};
  int containers = 0;
  const Json nothing =
      Json::parse(text, [&](int depth, Json::parse_event_t event, Json& /*value*/) {
        if (event != Json::parse_event_t::key) {
          if (depth >= kMaxPlanNesting) fail("the plan nests deeper than {}", kMaxPlanNesting);
          keys[depth + 1] = 0;
          if (++containers > kMaxPlanContainers)
            fail("the plan has more than {} objects and lists", kMaxPlanContainers);
        } else if (++keys[depth] > kMaxPlanKeys) {
          fail("an object of the plan has more than {} keys", kMaxPlanKeys);
        }
        return false;
      });
}

Json parse_text(std::string_view text) {
  if (text.size() > kMaxPlanBytes) fail("the plan has more than {} bytes", kMaxPlanBytes);
  try {
    require_modest(text);
    return Json::parse(text);
  } catch (const Json::exception& error) {
    fail("the plan is not JSON: {:.300}", error.what());
  }
}

}  // namespace

std::vector<ConfigSetting> config_settings() {
  std::vector<ConfigSetting> settings;
  settings.reserve(kConfigSettings.size());
  for (const auto& setting : kConfigSettings) settings.push_back({setting.key, setting.member});
  return settings;
}

std::string_view name_of(Kind kind) {
  return std::array{"direct", "tile", "march", "planes", "collective"}[static_cast<int>(kind)];
}

std::string_view name_of(Target target) { return target == Target::cpu ? "cpu" : "gpu"; }

std::string_view name_of(Model model) {
  return std::array{"megakernel", "coarse", "fine"}[static_cast<int>(model)];
}

std::string_view name_of(Scheduler scheduler) {
  return std::array{"counter", "timer", "event", "ticket"}[static_cast<int>(scheduler)];
}

Plan without_parts(Plan plan) {
  plan.parts.clear();
  for (GroupPlan& group : plan.groups) group.membership = {};
  return plan;
}

std::string to_json(const Plan& plan) {
  return fmt::format(
      "{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"target\": \"{}\"{}{}\n}}\n", kFormat,
      kVersion, name_of(plan.target), plan.parts.empty() ? "" : list_text("parts", plan.parts),
      list_text("groups", plan.groups));
}

Plan from_json(std::string_view text) {
  const Json root = parse_text(text);
  const std::string where = "the plan";
  if (!root.is_object() || !root.contains("format") || root["format"] != kFormat) {
    fail(R"(this is no Headrace plan: it lacks "format": "{}")", kFormat);
  }
  const int version = positive_number(member_of(root, "version", where), "version", where);
  if (version > kVersion) {
    fail("the plan has format version {}; this Headrace reads up to {}", version, kVersion);
  }
  Plan plan{.target = named_choice(root, "target", {Target::cpu, Target::gpu}, where)};
  for (const Json& group : list_of(root, "groups", where)) {
    plan.groups.push_back(
        parse_group(group, fmt::format("group {} of the plan", plan.groups.size() + 1)));
  }
  if (!root.contains("parts")) return plan;
  for (const Json& part : list_of(root, "parts", where))
    plan.parts.push_back(
        parse_part(part, fmt::format("part {} of the plan", plan.parts.size() + 1)));
  return plan;
}

}  // namespace headrace::plan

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
constexpr std::int64_t kMaxPlanNumber = 1 << 30;

struct Setting {
  const char* key;
  int Tactic::*member;
};
constexpr std::array kSettings{
    Setting{"steps", &Tactic::steps},   Setting{"width", &Tactic::width},
    Setting{"rows", &Tactic::rows},     Setting{"depth", &Tactic::depth},
    Setting{"unroll", &Tactic::unroll}, Setting{"prefetch", &Tactic::prefetch},
    Setting{"warps", &Tactic::warps}};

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

GroupPlan parse_group(const Json& object, const std::string& where) {
  GroupPlan group;
  for (const Json& stage : list_of(object, "stages", where)) {
    if (!stage.is_string()) fail("{}: the stage {} is not a name", where, excerpt(stage));
    group.stages.push_back(stage.get<std::string>());
  }
  group.tactic.kind = named_choice(
      object, "kind", {Kind::direct, Kind::tile, Kind::march, Kind::collective}, where);
  for (const auto& entry : object.items()) {
    const std::string& key = entry.key();
    const auto* setting =
        std::ranges::find_if(kSettings, [&](const Setting& each) { return key == each.key; });
    if (setting != kSettings.end()) {
      group.tactic.*setting->member = positive_number(entry.value(), key, where);
    } else if (key == "tile") {
      for (const Json& extent : list_of(object, "tile", where)) {
        group.tactic.tile.push_back(positive_number(extent, key, where));
      }
    } else if (key != "stages" && key != "kind") {
      fail("{} has the unknown key {}", where, excerpt(key));
    }
  }
  return group;
}

Json parse_text(std::string_view text) {
  if (text.size() > kMaxPlanBytes) fail("the plan has more than {} bytes", kMaxPlanBytes);
  try {
    return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > kMaxPlanNesting) fail("the plan nests deeper than {}", kMaxPlanNesting);
      return true;
    });
  } catch (const Json::exception& error) {
    fail("the plan is not JSON: {}", error.what());
  }
}

}  // namespace

std::vector<TacticSetting> tactic_settings() {
  std::vector<TacticSetting> settings;
  settings.reserve(kSettings.size());
  for (const auto& setting : kSettings) settings.push_back({setting.key, setting.member});
  return settings;
}

std::string_view name_of(Kind kind) {
  return std::array{"direct", "tile", "march", "collective"}[static_cast<int>(kind)];
}

std::string_view name_of(Target target) { return target == Target::cpu ? "cpu" : "gpu"; }

std::string to_json(const Plan& plan) {
  std::string groups;
  for (const GroupPlan& group : plan.groups) {
    Json object{{"stages", group.stages}, {"kind", name_of(group.tactic.kind)}};
    if (!group.tactic.tile.empty()) object["tile"] = group.tactic.tile;
    for (const Setting& setting : kSettings) {
      if (group.tactic.*setting.member != 1) object[setting.key] = group.tactic.*setting.member;
    }
    groups += (groups.empty() ? "\n    " : ",\n    ") + object.dump();
  }
  return fmt::format(
      "{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"target\": \"{}\",\n  \"groups\": [{}\n  "
      "]\n}}\n",
      kFormat, kVersion, name_of(plan.target), groups);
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
  return plan;
}

}  // namespace headrace::plan

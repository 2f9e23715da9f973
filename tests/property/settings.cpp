#include "property/settings.hpp"

#include <algorithm>
#include <array>

#include "property/dice.hpp"

namespace property {
namespace {

using headrace::plan::Kind;
using headrace::test::DeviceKind;
using enum Feature;

/// Each kind at each of its ranks, with each feature somewhere.
std::vector<Setting> host_settings() {
  std::vector<Setting> settings{
      {Kind::direct, 2, {windows, inlining, map, variable}, 1},
      {Kind::tile, 2, {windows, steps}, 3},
      {Kind::march, 2, {windows, steps, record}, 5},
      {Kind::collective, 2, {fold, scan}, 7},
      {Kind::collective, 1, {emit}, 5},
      {Kind::collective, 3, {histogram, windows}, 4},
      {Kind::direct, 2, {rotation, results}, 3},
      {Kind::collective, 3, {cells, siblings}, 4},
  };
  if (headrace::test::kSanitized) return settings;
  settings.insert(settings.end(), {
                                      {Kind::direct, 1, {until, whole, rotation}, 7},
                                      {Kind::direct, 2, {record, inject, snapshot}, 7},
                                      {Kind::tile, 2, {windows, steps, inject}, 6},
                                      {Kind::march, 3, {inject}, 6},
                                      {Kind::march, 2, {windows, steps, inject}, 4},
                                      {Kind::direct, 2, {finer, table}, 2},
                                      {Kind::direct, 3, {windows, inlining, whole, reordered}, 2},
                                      {Kind::direct, 4, {windows, map}, 1},
                                      {Kind::tile, 1, {windows, steps, record}, 5},
                                      {Kind::tile, 2, {windows, inlining, map, whole}, 2},
                                      {Kind::tile, 3, {windows, steps, results}, 3},
                                      {Kind::tile, 4, {windows, variable}, 2},
                                      {Kind::march, 2, {windows, inlining, map}, 2},
                                      {Kind::march, 3, {windows, steps}, 2},
                                      {Kind::planes, 3, {windows, steps}, 2},
                                      {Kind::collective, 4, {fold}, 3},
                                      {std::nullopt, 2, {}, 8},
                                  });
  return settings;
}

std::vector<Setting> cpu_settings() {
  std::vector<Setting> settings = host_settings();
  settings.insert(settings.end(), {
                                      {Kind::direct, 2, {map, staging, lanes}, 2},
                                      {Kind::tile, 2, {sliding, folding}, 2},
                                      {Kind::planes, 2, {windows, results}, 3},
                                  });
  if (headrace::test::kSanitized) return settings;
  settings.insert(settings.end(), {
                                      {Kind::direct, 3, {windows, staging}, 2},
                                      {Kind::tile, 3, {steps, sliding}, 3},
                                      {Kind::planes, 4, {windows, map}, 2},
                                  });
  return settings;
}

/// A card has the time for every feature with every kind and rank.
std::vector<Setting> card_settings() {
  std::vector<Setting> settings;
  for (int rank = 1; rank <= 4; ++rank) {
    for (const Kind kind : {Kind::direct, Kind::tile, Kind::march, Kind::planes}) {
      if (kind == Kind::march && rank != 2 && rank != 3) continue;
      if (kind == Kind::planes && rank != 3) continue;
      if (kind != Kind::direct) settings.push_back({kind, rank, {windows, steps}, 8});
      if (kind != Kind::direct && rank < 4)
        settings.push_back({kind, rank, {windows, steps, inject}, 8});
      for (const Feature feature : {inlining, whole, until, record})
        settings.push_back({kind, rank, {feature}, 8});
      settings.push_back(
          {kind, rank, rank < 4 ? Features{inject, snapshot} : Features{inject}, 10});
      settings.push_back({kind, rank, {rotation, results}, 8});
    }
    settings.push_back({Kind::direct, rank, {finer}, 4});
    settings.push_back({Kind::direct, rank, {finer, table}, 4});
    for (const Feature feature : {scan, fold, histogram, emit, cells, siblings})
      settings.push_back({Kind::collective, rank, {feature}, 12});
    settings.push_back({std::nullopt, rank, {}, 16});
  }
  return settings;
}

}  // namespace

Vocabulary Setting::vocabulary() const {
  if (!kind || kind == Kind::collective) return Vocabulary::collectives;
  const auto has = [&](Feature feature) { return features.contains(feature); };
  return std::ranges::any_of(std::array{until, record, inject, snapshot}, has) ? Vocabulary::loops
                                                                               : Vocabulary::boxes;
}

std::string Setting::name() const {
  std::string text = headrace::test::device_kind_name({device, 0}) + "_" +
                     std::string(kind ? name_of(*kind) : "default") + "_" + std::to_string(rank) +
                     "d";
  for (const Feature feature : features) text += "_" + name_of(feature);
  return text;
}

std::vector<Setting> settings_up_to(Vocabulary vocabulary) {
  std::vector<Setting> settings;
  for (const DeviceKind device : {DeviceKind::cpu, DeviceKind::emulator, DeviceKind::gpu}) {
    for (Setting setting : device == DeviceKind::gpu   ? card_settings()
                           : device == DeviceKind::cpu ? cpu_settings()
                                                       : host_settings()) {
      setting.device = device;
      if (setting.vocabulary() <= vocabulary &&
          (device != DeviceKind::cpu ||
           (setting.kind != Kind::march && !setting.features.contains(finer)))) {
        settings.push_back(setting);
      }
    }
  }
  return settings;
}

std::vector<Setting> sampled_settings_up_to(Vocabulary vocabulary, int one_in) {
  std::vector<Setting> settings;
  for (int number = 0; const Setting& setting : settings_up_to(vocabulary)) {
    if (setting.device == DeviceKind::gpu || rounds() > 1 || number++ % one_in == 0)
      settings.push_back(setting);
  }
  return settings;
}

std::string setting_name(const testing::TestParamInfo<Setting>& info) { return info.param.name(); }

}  // namespace property

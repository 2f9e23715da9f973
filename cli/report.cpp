#include "report.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <stdexcept>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace cli {

namespace {

using Json = nlohmann::ordered_json;

std::string label_of(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string text_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{:.8g}", value.get<double>());
  if (value.is_null() || value.empty()) return "none";
  if (!value.is_array() || value.front().is_array()) return value.dump();
  std::vector<std::string> parts;
  for (const Json& part : value) parts.push_back(text_of(part));
  return fmt::to_string(fmt::join(parts, value.front().is_number() ? " x " : " "));
}

std::string table_of(const Json& object, std::size_t indent) {
  std::size_t width = 0;
  for (const auto& item : object.items()) width = std::max(width, item.key().size());
  std::string table;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    const std::string label = std::string(indent, ' ') + label_of(item.key());
    if (value.is_object()) {
      table += label + '\n' + table_of(value, indent + 2);
    } else if (value.is_array() && !value.empty() && value.front().is_object()) {
      table += label;
      for (const Json& each : value) table += '\n' + table_of(each, indent + 2);
    } else {
      table += fmt::format("{:{}}  {}\n", label, indent + width, text_of(value));
    }
  }
  return table;
}

std::string render(const Json& object, Style style) {
  // A file's name need not be UTF-8.
  if (style == Style::json)
    return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  if (style == Style::table) return table_of(object, 0);
  std::vector<std::string> parts;
  for (const auto& item : object.items()) {
    parts.push_back(label_of(item.key()) + ' ' + text_of(item.value()));
  }
  return fmt::format("{}\n", fmt::join(parts, ", "));
}

}  // namespace

void print(const Report& report, Style style) {
  Json object;
  for (const Fact& fact : report) {
    std::visit([&](const auto& value) { object[fact.name] = value; }, fact.value);
  }
  print_text(render(object, style));
}

void print_object(std::string_view json, Style style) {
  print_text(render(Json::parse(json), style));
}

void print_text(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error(fmt::format("standard output: {}", std::strerror(errno)));
  }
}

}  // namespace cli

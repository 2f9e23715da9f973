#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"

namespace headrace::graph {

/// Grows a graph, checking each addition. One that is refused leaves the graph usable.
class Builder {
 public:
  using Handle = detail::Handle;
  using Handles = std::vector<Handle>;

  Builder();

  Handle add_input(const std::string& name, const Type& type, int rank);
  Handle add_param(const std::string& name, detail::Value default_value);
  Handle add_stage(const detail::StageSpec& spec);
  Handles add_loop(const ExpressionPtr& steps, const Handles& initial,
                   const std::function<Handles(const Handles&)>& body);
  void add_output(const std::string& name, Handle field);

  /// A snapshot, ready for planning.
  Graph finish() const;

 private:
  void require_own(Handle handle, std::string_view user) const;
  FieldId visible_field(Handle handle, std::string_view user) const;
  void check_expression(const Expression& expression, std::string_view user) const;
  std::string unused_name(const std::string& base);

  FieldId append_field(Field field);
  FieldId append_stage(Stage stage, const Type& type, int rank);
  FieldId append_copy(FieldId source);
  FieldId append_carried(FieldId initial);
  void append_item(Item item);
  void close_body(const Handles& next);

  std::uint64_t id_;
  Graph graph_;
  LoopId scope_ = kNone;
  std::map<std::string, int> name_uses_;
};

/// A graph with one output, a copy of its one input.
Graph copy_graph(const Type& type, int rank);

}  // namespace headrace::graph

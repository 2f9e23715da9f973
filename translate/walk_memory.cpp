// Reading and writing: variables, arrays and totals.
#include <algorithm>

#include "walker.hpp"

namespace headrace::translate {

Value either(Value one, const Value& other) {
  if (one.number != other.number || one.span != other.span) one.number.reset();
  if (one.sizes != other.sizes) one.sizes.clear();
  one.targets.insert(other.targets.begin(), other.targets.end());
  one.totals.insert(other.totals.begin(), other.totals.end());
  one.is_resolved &= other.is_resolved;
  one.moved_within.insert(other.moved_within.begin(), other.moved_within.end());
  return one;
}

Object Walker::local(CXCursor declaration, CXType type) {
  const Object object =
      locals_.try_emplace(declaration, -1 - static_cast<int>(locals_.size())).first->second;
  local_types_[object] = type;
  return object;
}

Walker::Variable& Walker::variable(Object object) {
  const auto [entry, is_new] = state_.try_emplace(object);
  if (is_new && object >= 0) entry->second.carriers.insert(&nest_.loop);
  return entry->second;
}

void Walker::merge(const State& other) {
  for (auto& [object, own] : state_) {
    if (object < 0 || other.contains(object)) continue;
    own.value.number.reset();
    own.carriers.insert(&nest_.loop);
  }
  for (const auto& [object, theirs] : other) {
    Variable& own = variable(object);
    own.value = either(own.value, theirs.value);
    own.carriers.insert(theirs.carriers.begin(), theirs.carriers.end());
  }
}

Place Walker::place_of(Object object, CXType type, bool decays) const {
  Place place{{Affine(), {object}}, type, decays};
  if (decays && declared_sizes_.contains(object)) place.pointer.sizes = declared_sizes_.at(object);
  return place;
}

Place Walker::temporary(const Node& node, const Value& value) {
  const Object object = local(node.cursor, node.type);
  assign(object, value, true);
  return place_of(object, node.type,
                  node.kind == CXCursor_CompoundLiteralExpr && is_array(node.type));
}

bool Walker::is_whole(Object object, const Place& place) const {
  const CXType type = object < 0 ? local_types_.at(object) : outside_[object].type;
  return place.pointer.targets.size() == 1 && place.pointer.number == Affine() &&
         place.pointer.span == 0 && place.type.kind == type.kind &&
         clang_Type_getSizeOf(place.type) == clang_Type_getSizeOf(type);
}

bool Walker::is_listed(Object object) const {
  return object >= 0 && outside_[object].role == Role::array;
}

bool Walker::may_point_into_listed(const Value& pointer) const {
  return std::ranges::any_of(pointer.targets, [&](Object target) { return is_listed(target); });
}

void Walker::refuse_unlisted(const Capture& array, const Node& node) const {
  unit_.refuse(
      node,
      "the array '{}' is in no clause; list it in pipeline_copyin, pipeline_copyout, "
      "pipeline_copy or map{}",
      array.host.substr(array.host.starts_with("::") ? 2 : 0),
      is_array(array.type) && !array.decayed ? ", or in private if it is scratch space" : "");
}

void Walker::record(const Capture& array, const Place& place, bool writes, const Node& node) {
  if (holds_pointer(place.type)) {
    unit_.refuse(node, "this part of '{}' holds a pointer, which would lead to the host's memory",
                 array.host);
  }
  const Value& pointer = place.pointer;
  const bool exact = pointer.span == 0 && pointer.targets.size() == 1;
  const long size = pointer.span != 0 ? pointer.span : clang_Type_getSizeOf(place.type);
  found_.accesses.push_back({array.slot, &node, writes, sure_ && exact, within_, size,
                             size > 0 ? pointer.number : std::nullopt});
}

Value Walker::read_array(const Capture& array, const Place& place, const Node& node) {
  record(array, place, false, node);
  // The host can read a fixed member of a struct that stays as it is.
  const bool is_table = array.role == Role::table;
  const CXType whole = is_table ? array.type : Subscripts(array).types[0];
  const bool fixed = is_table || (!array.listed->comes_back && array.type.kind == CXType_Pointer &&
                                  whole.kind == CXType_Record && !array.listed->split);
  const long offset = place.pointer.number ? place.pointer.number->constant().value_or(-1) : -1;
  if (!fixed || !is_integer(place.type) || place.pointer.span != 0 || offset < 0 ||
      offset >= clang_Type_getSizeOf(whole)) {
    return {};
  }
  std::string text =
      fmt::format("*(const {}*)(const void*)((const char*){}{} + {})",
                  unqualified(integer_type(place.type)), is_table ? "&" : "", array.host, offset);
  if (!is_table) text = fmt::format("({} ? {} : 0)", array.host, text);
  return {invariant_number(array.guarded(text))};
}

Value Walker::read(Object object, const Place& place, const Node& node) {
  const Capture* capture = object >= 0 ? &outside_[object] : nullptr;
  switch (capture != nullptr ? capture->role : Role::own) {
    case Role::array:
    case Role::table:
      return read_array(*capture, place, node);
    case Role::unlisted:
      refuse_unlisted(*capture, node);
    case Role::total:
      return {.totals = {object}};
    case Role::constant:
      if (!is_integer(place.type) || capture->detail.empty()) return {};
      return {Affine(static_cast<long>(std::stoul(capture->detail)))};
    case Role::value:
      if (!is_integer(place.type) || !is_whole(object, place)) return {};
      return {invariant_number(capture->guarded(capture->host))};
    case Role::own:
      break;
  }
  const Variable& own = variable(object);
  for (const Node* loop : own.carriers) {
    if (capture != nullptr && capture->is_private && collapsed_.contains(loop)) continue;
    if (loop == &nest_.loop) {
      unit_.refuse(node,
                   "'{}' may get its value from an earlier iteration; list it in reduction, or in "
                   "private if each iteration assigns it first",
                   capture != nullptr ? capture->host : std::string(unit_.text(node)));
    }
    carrying_.insert(loop);
  }
  Value value = own.value;
  if (!is_whole(object, place)) value.number.reset();
  if (!is_array(place.type) && !holds_pointer(place.type)) value.targets.clear();
  value.sizes = declared_sizes_[object];
  return value;
}

Value Walker::load(const Outcome& outcome, const Node& node) {
  if (outcome.value) return *outcome.value;
  const Place& place = *outcome.place;
  if (place.decays) return place.pointer;
  std::optional<Value> value;
  for (const Object object : place.pointer.targets) {
    const Value own = read(object, place, node);
    value = value ? either(*value, own) : own;
  }
  return value.value_or(Value());
}

void Walker::assign(Object object, const Value& value, bool whole) {
  Variable& own = variable(object);
  own.value = whole ? value : either(own.value, value);
  if (whole) own.carriers.clear();
  if (!whole) own.value.number.reset();
  for (const auto& [loop, start] : open_) {
    Value& any = facts_[loop].assigned[object];
    any = either(any, value);
  }
  ++store_counts_[object];
}

void Walker::write_total(Object total, const Value& value, const Node& node) {
  const Capture& own = outside_[total];
  const bool is_choice = is_one_of(own.detail, "min max");
  const bool is_flag = is_one_of(own.detail, "&& ||") && value.number && value.number->constant();
  std::set<int> others = value.totals;
  others.insert(control_.begin(), control_.end());
  const bool follows = others.erase(total) == 1;
  const bool free = control_.empty() || is_choice || is_one_of(own.detail, "&& ||");
  if (!others.empty() || !free || !(follows || is_flag)) {
    unit_.refuse(node, "this is not an update of '{}' that fits reduction({})", own.host,
                 own.detail);
  }
  ++effects_;
}

void Walker::write(Object object, const Place& place, const Value& value, const Node& node) {
  if (object < 0 || outside_[object].role == Role::own) {
    stores_[object].insert(&node);
    Value held = value;
    held.totals.insert(control_.begin(), control_.end());
    return assign(object, held, is_whole(object, place));
  }
  const Capture& capture = outside_[object];
  if (capture.role == Role::total) return write_total(object, value, node);
  if (capture.role == Role::array) {
    if (!capture.listed->comes_back) {
      unit_.refuse(node, "the loop writes '{}', but {} does not bring it back", capture.host,
                   capture.listed->clause);
    }
    require_steady(value, node);
    require_steady({.totals = control_}, node);
    ++effects_;
    return record(capture, place, true, node);
  }
  if (is_array(capture.type) && !capture.decayed) refuse_unlisted(capture, node);
  if (capture.direct) throw Assigned{capture.root_host};
  unit_.refuse(node,
               "the loop assigns '{}', which stays on the host; list it in reduction or private",
               capture.host);
}

void Walker::store(const Outcome& outcome, Value value, const Node& node) {
  if (!outcome.place) unit_.refuse(node, "a listed array's own pointer cannot change in the loop");
  ++writes_;
  value.sizes.clear();
  for (const Object object : outcome.place->pointer.targets)
    write(object, *outcome.place, value, node);
}

std::set<int> Walker::totals_after(const Value& left, std::string_view operation,
                                   const Value& right) const {
  std::set<int> totals = left.totals;
  totals.insert(right.totals.begin(), right.totals.end());
  const auto fits = [&](int total) {
    if (total == Value::kSpoiled) return true;
    const std::string& own = outside_[total].detail;
    if (is_one_of(own, "min max"))
      return is_one_of(operation, "< > <= >=") || operation.find(own) != std::string_view::npos;
    if (left.totals.contains(total) && right.totals.contains(total)) return false;
    return operation == own || (own.size() == 2 && operation == own.substr(1)) ||
           (own == "+" && operation == "-" && left.totals.contains(total));
  };
  if (!std::ranges::all_of(totals, fits)) totals.insert(Value::kSpoiled);
  return totals;
}

}  // namespace headrace::translate

#include "walker.hpp"

namespace headrace::translate {
namespace {

constexpr long kMostSteps = 1'000'000;

const char* construct_name(CXCursorKind kind) {
  switch (kind) {
    case CXCursor_LambdaExpr:
      return "a lambda";
    case CXCursor_CXXThrowExpr:
      return "'throw', which jumps out of the loop,";
    case CXCursor_CXXNewExpr:
    case CXCursor_CXXDeleteExpr:
      return "an allocation";
    default:
      return "this kind of expression";
  }
}

}  // namespace

Value loosened(const Place& place) {
  Value pointer = place.pointer;
  if (pointer.span == 0) pointer.span = clang_Type_getSizeOf(place.type);
  return pointer;
}

Outcome Walker::evaluate(const Node& node) {
  if (++steps_ > kMostSteps)
    unit_.refuse(nest_.loop, "with its calls, the loop is over the limit of {} steps", kMostSteps);
  if (node.type.kind == CXType_LongDouble) unit_.refuse(node, "a GPU has no long double");
  if (const std::optional<int> capture = outside_.find(node)) return captured(*capture);
  if (node.is_implicit()) return converted(node, *node.children[0]);
  switch (node.kind) {
    case CXCursor_ParenExpr:
      return evaluate(*node.children[0]);
    case CXCursor_IntegerLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_UnaryExpr:
    case CXCursor_SizeOfPackExpr:
      if (const std::optional<long> value = constant_of(node.cursor))
        return {Value{Affine(*value)}};
      unit_.refuse(node, "this size is not a constant; work it out before the loop");
    case CXCursor_FloatingLiteral:
    case CXCursor_ImaginaryLiteral:
    case CXCursor_StringLiteral:
    case CXCursor_CXXNullPtrLiteralExpr:
    case CXCursor_GNUNullExpr:
      return {Value()};
    case CXCursor_DeclRefExpr:
      return named(node);
    case CXCursor_CXXThisExpr:
      return {frames_.back().self};
    case CXCursor_MemberRefExpr:
      return member(node);
    case CXCursor_ArraySubscriptExpr: {
      const int base = is_indexable(node.children[0]->type) ? 0 : 1;
      if (!is_indexable(node.children[base]->type)) break;
      return subscript(node, *node.children[base], *node.children[1 - base],
                       element_of(node.children[base]->type));
    }
    case CXCursor_UnaryOperator:
      return unary(node);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
      return binary(node);
    case CXCursor_ConditionalOperator:
      return conditional(node);
    case CXCursor_CallExpr:
      return call(node);
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXReinterpretCastExpr:
    case CXCursor_CXXConstCastExpr:
    case CXCursor_CXXFunctionalCastExpr: {
      const Node& operand = *node.children.back();
      const std::string_view type = unit_.source().code({node.range.begin, operand.range.begin});
      if (type.find('&') != std::string_view::npos)
        unit_.refuse(node, "cast a pointer, not a reference");
      if (node.type.kind == CXType_Void) {
        evaluate(operand);
        return {Value()};
      }
      return {load(converted(node, operand), operand)};
    }
    case CXCursor_CompoundLiteralExpr:
      return {.place = temporary(node, all_of(node))};
    case CXCursor_InitListExpr:
      if (node.children.size() == 1 && is_integer(node.type))
        return converted(node, *node.children[0]);
      return {all_of(node)};
    case CXCursor_UnexposedExpr: {
      Value value;
      perhaps({}, [&] { value = all_of(node); });
      return {value};
    }
    case CXCursor_StmtExpr: {
      const Node& last = last_statement(*node.children[0]);
      Value value;
      for (const Node* statement : node.children[0]->children) {
        if (statement == &last && last.is_expression()) {
          value = load(last);
        } else {
          execute(*statement);
        }
      }
      return {value};
    }
    default:
      break;
  }
  unit_.refuse(node, "{} cannot be translated", construct_name(node.kind));
}

Value Walker::all_of(const Node& node) {
  Value all;
  for (const Node* child : node.children) {
    if (child->is_expression()) all = either(all, load(*child));
  }
  return all;
}

Outcome Walker::captured(int number) {
  const Capture& capture = outside_[number];
  if (capture.role != Role::array)
    return {.place = place_of(number, capture.type, is_array(capture.type) && !capture.decayed)};
  Value pointer{.number = Affine(), .targets = {number}, .is_resolved = false};
  const Subscripts subscripts(capture);
  for (std::size_t count = 1; is_variable_length(subscripts.types[count - 1]); ++count)
    pointer.sizes.emplace_back(Affine::invariant(subscripts.size(count)));
  return {pointer};
}

Outcome Walker::named(const Node& node) {
  const CXCursor target = node.referenced();
  if (is_variable(target.kind)) {
    const Object object = local(target, type_of(target));
    if (references_.contains(object)) return {.place = references_.at(object)};
    return {.place =
                place_of(object, type_of(target), is_array(node.type) && !has_decayed(target))};
  }
  if (const std::optional<long> value = constant_of(node.cursor)) return {Value{Affine(*value)}};
  unit_.refuse(node, "{} cannot be translated",
               is_function(target.kind) ? "a pointer to a function" : "a structured binding");
}

/// The address of a reference, or `this`, is the device's own, so no guard would see where it goes.
void Walker::require_same_element(const Value& pointer, CXType type, const Node& node) const {
  for (const Object target : pointer.moved_within) {
    if (is_listed(target) && type.kind == CXType_Record &&
        unqualified(type) == unqualified(Subscripts(outside_[target]).types.back())) {
      unit_.refuse(node,
                   "this goes from a reference to another element of '{}'; start from the array, "
                   "or from the address of its element",
                   outside_[target].host);
    }
  }
}

Place Walker::follow(Value pointer, CXType type, const Node& node, const Node* arrow_base) {
  require_steady(pointer, node);
  require_same_element(pointer, type, node);
  if (is_variable_length(type) && !pointer.sizes.empty())
    pointer.sizes.erase(pointer.sizes.begin());
  const Node* user = node.user();
  const bool only_address = arrow_base == nullptr && user != nullptr &&
                            user->kind == CXCursor_UnaryOperator && unit_.operation(*user) == "&";
  if (pointer.is_resolved || is_array(type) || only_address) return {pointer, type, is_array(type)};
  for (const Object target : pointer.targets) {
    if (!is_listed(target)) continue;
    (arrow_base != nullptr ? found_.arrows[arrow_base->range] : found_.elements[node.range]) |=
        1UL << outside_[target].slot;
  }
  pointer.is_resolved = true;
  return {pointer, type, false};
}

Outcome Walker::subscript(const Node& node, const Node& base, const Node& index, CXType element) {
  const Outcome whole = evaluate(base);
  // A std::array is not read as a whole.
  const bool is_place = whole.place && (whole.place->decays || !is_indexable(base.type));
  if (is_place && !whole.place->decays) {
    for (const Object target : whole.place->pointer.targets) {
      if (target >= 0 && outside_[target].role == Role::unlisted)
        refuse_unlisted(outside_[target], base);
    }
  }
  const Value pointer = is_place ? whole.place->pointer : load(whole, base);
  Value moved = advanced(pointer, element, "+", load(index));
  // An index into a struct's member stays within that member.
  if (!moved.number && is_place && pointer.is_resolved && !is_variable_length(whole.place->type)) {
    const std::set<int> totals = moved.totals;
    moved = loosened(*whole.place);
    moved.totals = totals;
  }
  return {.place = follow(moved, element, node)};
}

Outcome Walker::member(const Node& node) {
  const CXCursor field = node.referenced();
  const Node* object = object_of(node);
  if (field.kind != CXCursor_FieldDecl) return named(node);
  const CXType holder = type_of(clang_getCursorSemanticParent(field));
  Place whole{};
  if (object == nullptr) {
    whole = {frames_.back().self, type_of(clang_getCursorSemanticParent(frames_.back().function)),
             false};
  } else if (is_indexable(object->type)) {
    whole = follow(load(*object), element_of(object->type), node, object);
  } else {
    const Outcome own = evaluate(*object);
    whole = own.place ? *own.place : temporary(*object, *own.value);
  }
  const long bits = clang_Cursor_getOffsetOfField(field);
  Value pointer = whole.pointer;
  if (bits < 0 || clang_Cursor_isBitField(field) != 0 ||
      unqualified(holder) != unqualified(whole.type)) {
    pointer = loosened(whole);
  } else if (pointer.span == 0) {
    pointer.number = arithmetic(pointer.number, "+", Affine(bits / 8));
  }
  return {.place = Place{pointer, node.type, is_array(node.type)}};
}

Outcome Walker::converted(const Node& node, const Node& operand) {
  Outcome outcome = evaluate(operand);
  const CXType from = operand.type;
  const CXType to = node.type;
  if (from.kind == CXType_Record && to.kind == CXType_Record) {
    // A base class is somewhere within.
    if (outcome.place && unqualified(from) != unqualified(to))
      outcome.place->pointer = loosened(*outcome.place);
    return outcome;
  }
  if (is_indexable(from) && is_indexable(to)) {
    const bool to_base = !nest_.is_c && element_of(from).kind == CXType_Record &&
                         element_of(to).kind == CXType_Record &&
                         unqualified(element_of(from)) != unqualified(element_of(to));
    if (!to_base) return outcome;
    Value pointer = load(outcome, operand);
    pointer.number.reset();
    return {pointer};
  }
  if (from.kind == to.kind && clang_Type_getSizeOf(from) == clang_Type_getSizeOf(to))
    return outcome;
  const Value value = load(outcome, operand);
  if (to.kind == CXType_Record) return {either(value, {})};  // a std::initializer_list
  const bool from_null = !is_integer(from) || value.number == Affine();
  if (is_indexable(from) ? to.kind != CXType_Bool : is_indexable(to) && !from_null)
    unit_.refuse(node, "a cast between a pointer and an integer cannot be translated");
  return {Value{.number = as_type(value.number, from, to), .totals = value.totals}};
}

}  // namespace headrace::translate

#include "emit/memory.hpp"

#include "emit/edges.hpp"

namespace headrace::emit {

Expr held_index(const Buffer& buffer, int axis, const Expr& index, bool may_wrap) {
  const Expr local = index - cast(index.type(), buffer.origin(axis));
  constexpr int kFewPeriods = 2;
  return may_wrap && !buffer.is_whole
             ? wrapped(local, cast(index.type(), buffer.extent(axis)), kFewPeriods)
             : local;
}

Expr strode(const Expr& address, const Expr& count, const Expr& stride, bool narrow) {
  if (!narrow) return address + count * stride;
  return call(kAddress, "simt::advanced", {address, cast(kInt, count), cast(kInt, stride)});
}

Expr address_at(Function& f, const Buffer& buffer, const Point& point, Access access,
                bool in_halo) {
  Expr address = buffer.shared_frame(point.frame);
  for (const int axis : f.axes()) {
    const Expr index = cast(access.index_type(), point.at[axis]);
    if (axis == kX && access.known != Known::nothing)
      return address + cast(kLong, held_index(buffer, kX, index)) * buffer.element.size() +
             buffer.distance;
    address =
        f.let(axis == kX ? "address" : "row",
              strode(address, held_index(buffer, axis, index, in_halo && f.group.periodic[axis]),
                     buffer.stride(axis), access.narrow));
  }
  return address + buffer.distance;
}

Type stored_type(const Element& element) {
  if (graph::bool_bytes(*element.type).empty()) return element.name;
  return fmt::format("Bytes<{}, {}>", element.size(), element.alignment());
}

Expr decoded(const Element& element, const Expr& stored) {
  const std::vector<int> bools = graph::bool_bytes(*element.type);
  if (bools.empty()) return stored;
  return call(element.name, fmt::format("with_bools<{}, {}>", element.name, fmt::join(bools, ", ")),
              {stored});
}

Expr load(const Element& element, const Expr& address) {
  const Type type = stored_type(element);
  return decoded(element, effect(type, fmt::format("load<{}>", type), {address}));
}

Expr load_scratch(const Element& element, const Expr& address) {
  const Type type = stored_type(element);
  return decoded(element, {type, fmt::format("*reinterpret_cast<const {}*>({})", type, address),
                           Expr::kUnary, false});
}

void store(Code& code, const Expr& address, const Expr& value) {
  code.run(call({}, fmt::format("store<{}>", value.type()), {address, value}));
}

Exprs load_rows(Function& f, const Element& element, const Exprs& addresses, int count) {
  Exprs values;
  if (f.on_gpu() && count > 1) {
    const Type type = stored_type(element);
    const Expr rows =
        f.let("rows", effect("auto", fmt::format("load_rows<{}, {}>", type, count), addresses));
    for (int cell = 0; cell < count * std::ssize(addresses); ++cell)
      values.push_back(
          f.let("value", decoded(element, item(type, item({}, rows, cell / count), cell % count))));
    return values;
  }
  for (const Expr& address : addresses) {
    const Expr first = f.let("address", address);
    for (int column = 0; column < count; ++column)
      values.push_back(f.let("value", load(element, first + column * element.size())));
  }
  return values;
}

void store_row(Function& f, const Element& element, const Expr& address, const Exprs& values) {
  if (f.on_gpu() && values.size() > 1)
    return f.run(call({}, "store_row", {address, packed(values)}));
  const Expr first = f.let("address", address);
  for (int column = 0; column < std::ssize(values); ++column)
    store(f, first + column * element.size(), values[column]);
}

Expr packed(const Exprs& values) {
  const Type type = fmt::format("Array<{}, {}>", values[0].type(), values.size());
  const Expr list = braced(type, {braced({}, values)});
  return {type, type + list.text(), Expr::kAtom, list.stable()};
}

Exprs unpacked(Code& code, const Element& element, const Expr& words, int count) {
  const Type type = stored_type(element);
  const Expr row = code.let("row", same_bits(fmt::format("Array<{}, {}>", type, count), words));
  Exprs values;
  values.reserve(count);
  for (int column = 0; column < count; ++column)
    values.push_back(
        code.let("value", decoded(element, item(type, member({}, row, ".items"), column))));
  return values;
}

void prefetch(Code& code, const Expr& address, int bytes) {
  constexpr int kSector = 32;
  const Expr first = code.let("ahead", address);
  for (int offset = 0; offset < bytes; offset += kSector)
    code.run(call({}, "simt::prefetch", {first + offset}));
}

void await_after(Code& code, const Expr& ready, const Exprs& addresses) {
  Expr all = cast(kUnsigned, ready);
  for (const Expr& address : addresses) all = all & call(kUnsigned, "upper_half", {address});
  code.run(call({}, "simt::await_earlier_launch", {all}));
}

}  // namespace headrace::emit

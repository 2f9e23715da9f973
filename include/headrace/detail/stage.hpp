// Turns a functor and its reads into plain data, plus a host function for the interpreter.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <headrace/detail/type.hpp>
#include <headrace/reads.hpp>

namespace headrace::detail {

/// The interpreter's side of one call of a functor. `read` counts the functor's arguments.
class Site {
 public:
  virtual ~Site() = default;
  virtual const void* element(int read, std::span<const std::int64_t> offsets) const = 0;
  virtual Bounds bounds(int read, int axis) const = 0;
  virtual std::int64_t source_extent(int read, int axis) const = 0;
  virtual std::int64_t anchor(int read, int axis) const = 0;
  virtual void emit(const void* item) const = 0;
  virtual std::int64_t coordinate(int axis) const = 0;
  virtual std::int64_t extent(int axis) const = 0;
  virtual std::int64_t step() const = 0;
};

template <class T>
T from_bytes(const void* bytes) {
  std::array<std::byte, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  return std::bit_cast<T>(copy);
}

template <class T, int Rank>
class HostAccessor {
 public:
  HostAccessor(const Site& site, int read) : site_(&site), read_(read) {}

  template <std::integral... Offset>
  T operator()(Offset... offsets) const {
    static_assert(sizeof...(Offset) == Rank || sizeof...(Offset) == 0,
                  "give one offset an axis, or none");
    const std::array<std::int64_t, Rank> all{static_cast<std::int64_t>(offsets)...};
    return from_bytes<T>(site_->element(read_, all));
  }
  std::int64_t anchor(int axis) const { return site_->anchor(read_, axis); }
  int low(int axis) const { return site_->bounds(read_, axis).low; }
  int high(int axis) const { return site_->bounds(read_, axis).high; }
  std::int64_t extent(int axis) const { return site_->source_extent(read_, axis); }

 private:
  const Site* site_;
  int read_;
};

class HostPosition {
 public:
  explicit HostPosition(const Site& site) : site_(&site) {}

  std::int64_t operator[](int axis) const { return site_->coordinate(axis); }
  std::int64_t extent(int axis) const { return site_->extent(axis); }

 private:
  const Site* site_;
};

template <class Declared>
struct ReadTraits;

template <class T, int Rank, int StageRank>
struct ReadTraits<Read<T, Rank, StageRank>> {
  static constexpr int kRank = StageRank;
  static ReadSpec spec(const Read<T, Rank, StageRank>& read) { return internals(read); }
  static HostAccessor<T, Rank> argument(const Site& site, int read) { return {site, read}; }
};

template <>
struct ReadTraits<PositionRead> {
  static constexpr int kRank = 0;
  static ReadSpec spec(PositionRead /*read*/) { return {.kind = ReadKind::position}; }
  static HostPosition argument(const Site& site, int /*read*/) { return HostPosition(site); }
};

template <>
struct ReadTraits<StepRead> {
  static constexpr int kRank = 0;
  static ReadSpec spec(StepRead /*read*/) { return {.kind = ReadKind::step}; }
  static std::int64_t argument(const Site& site, int /*read*/) { return site.step(); }
};

template <class T>
struct ReadTraits<SinkRead<T>> {
  static constexpr int kRank = 0;
  static ReadSpec spec(SinkRead<T> /*read*/) { return {.kind = ReadKind::sink}; }
  static auto argument(const Site& site, int /*read*/) {
    return [&site](int /*number*/, const T& item) { site.emit(&item); };
  }
};

template <class Declared>
concept DeclaredRead = requires {
  ReadTraits<Declared>::kRank;
};

template <class... Reads>
constexpr int kRankOfReads = std::max({0, ReadTraits<Reads>::kRank...});

template <class Functor, class... Reads>
using ResultOf = std::remove_cvref_t<decltype(std::declval<const Functor&>()(
    ReadTraits<Reads>::argument(std::declval<const Site&>(), 0)...))>;

using Interpret = void (*)(const void* functor, const Site& site, void* result);

template <class Functor, class... Reads>
void interpret(const void* functor_bytes, [[maybe_unused]] const Site& site, void* result) {
  // Pipeline::stage refuses other types, with their names.
  if constexpr (std::is_trivially_copyable_v<Functor>) {
    const auto functor = from_bytes<Functor>(functor_bytes);
    [&]<int... Index>(std::integer_sequence<int, Index...>) {
      const auto value = functor(ReadTraits<Reads>::argument(site, Index)...);
      std::memcpy(result, static_cast<const void*>(&value), sizeof(value));
    }
    (std::make_integer_sequence<int, sizeof...(Reads)>{});
  }
}

struct StageSpec {
  const Type* functor_type = nullptr;
  std::vector<std::byte> functor{};
  std::optional<Handle> functor_param{};
  const Type* result_type = nullptr;
  int rank = 0;
  std::optional<std::vector<Size>> shape{};
  std::vector<ReadSpec> reads{};
  Interpret interpret = nullptr;
};

/// A stage takes its functor by value or as a parameter.
template <class Given>
struct FunctorTraits {
  using Functor = Given;
  static void describe(const Given& functor, StageSpec& spec) { spec.functor = to_bytes(functor); }
};

template <class T>
struct FunctorTraits<Param<T>> {
  using Functor = T;
  static void describe(Param<T> param, StageSpec& spec) { spec.functor_param = internals(param); }
};

/// `Functor` is the given one, or a wrapper with the same bytes.
template <int Rank, class Functor, class Given, class... Reads>
StageSpec describe_stage(const Given& given, const std::vector<Size>* shape,
                         const Reads&... reads) {
  StageSpec spec{.functor_type = &type_of<Functor>(),
                 .result_type = &type_of<ResultOf<Functor, Reads...>>(),
                 .rank = Rank,
                 .reads = {ReadTraits<Reads>::spec(reads)...},
                 .interpret = &interpret<Functor, Reads...>};
  if (shape != nullptr) spec.shape = *shape;
  FunctorTraits<Given>::describe(given, spec);
  return spec;
}

}  // namespace headrace::detail

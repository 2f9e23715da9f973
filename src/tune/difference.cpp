#include "tune/difference.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <mutex>

#include <headrace/numbers.hpp>

#include "device/parallel.hpp"
#include "graph/region.hpp"

namespace headrace::tuning {
namespace {

constexpr double kRoundingUnits = 32;
constexpr double kLikeRatio = 4;
constexpr std::size_t kComparedBytes = 4096;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct NumberFormat {
  const graph::Type* type;
  std::size_t bytes;
  double epsilon;
  double (*load)(const std::byte*);
};

template <class T, class Part = T>
NumberFormat format_of(double epsilon = 0) {
  return {&detail::type_of<T>(), sizeof(Part), epsilon, [](const std::byte* address) {
            Part value;
            std::memcpy(&value, address, sizeof(Part));
            return static_cast<double>(value);
          }};
}

const NumberFormat* find_format(const graph::Type* type) {
  static const std::array formats{format_of<float>(0x1p-23),
                                  format_of<double>(0x1p-52),
                                  format_of<std::complex<float>, float>(0x1p-23),
                                  format_of<std::complex<double>, double>(0x1p-52),
                                  format_of<half>(0x1p-10 / 8),  // its arithmetic is float's
                                  format_of<bfloat16>(0x1p-7 / 8),
                                  format_of<bool, std::uint8_t>(),
                                  format_of<std::int8_t>(),
                                  format_of<std::uint8_t>(),
                                  format_of<std::int16_t>(),
                                  format_of<std::uint16_t>(),
                                  format_of<std::int32_t>(),
                                  format_of<std::uint32_t>(),
                                  format_of<std::int64_t>(),
                                  format_of<std::uint64_t>()};
  const auto* found = std::ranges::find_if(formats, [&](const NumberFormat& format) {
    return type != nullptr && graph::same_type(*format.type, *type);
  });
  return found == formats.end() ? nullptr : found;
}

void add_numbers(Difference& sum, const NumberFormat& format, const std::byte* expected,
                 const std::byte* got, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += format.bytes) {
    const double a = format.load(expected + at);
    const double b = format.load(got + at);
    if (std::isnan(a) && std::isnan(b)) continue;
    // Long integers may differ by less than a double tells.
    if (a == b && (format.epsilon > 0 || std::memcmp(expected + at, got + at, format.bytes) == 0))
      continue;
    ++sum.count;
    sum.largest = std::max(sum.largest, std::isnan(a - b) ? kUnbounded : std::abs(a - b));
    if (std::isfinite(a)) sum.resolution = std::max(sum.resolution, std::abs(a) * format.epsilon);
  }
}

void add_bytes(Difference& sum, const std::byte* expected, const std::byte* got,
               std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; ++at) sum.count += expected[at] != got[at] ? 1 : 0;
  sum.largest = kUnbounded;
}

}  // namespace

const graph::Type& scalar_of(const graph::Type& type) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): types last for ever
  return type.component != nullptr ? scalar_of(*type.component) : type;
}

bool Difference::is_plain_rounding() const {
  return count == 0 || (resolution > 0 && largest <= kRoundingUnits * resolution);
}

bool Difference::is_like(const Difference& rounding) const {
  return std::isfinite(largest) && largest <= kLikeRatio * rounding.largest &&
         static_cast<double>(count) <= kLikeRatio * static_cast<double>(rounding.count);
}

Difference difference_of(const graph::Type* scalar, std::span<const std::byte> expected,
                         std::span<const std::byte> got) {
  const NumberFormat* format = find_format(scalar);
  Difference total;
  std::mutex mutex;
  const auto compare = [&](std::int64_t first, std::int64_t last) {
    Difference part;
    const std::size_t end = std::min(last * kComparedBytes, got.size());
    for (std::size_t at = first * kComparedBytes; at < end; at += kComparedBytes) {
      const std::size_t bytes = std::min(kComparedBytes, end - at);
      if (std::memcmp(&expected[at], &got[at], bytes) == 0) continue;
      format != nullptr ? add_numbers(part, *format, &expected[at], &got[at], bytes)
                        : add_bytes(part, &expected[at], &got[at], bytes);
    }
    const std::scoped_lock lock(mutex);
    total = {total.count + part.count, std::max(total.largest, part.largest),
             std::max(total.resolution, part.resolution)};
  };
  device::parallel_ranges(graph::ceil_div(std::ssize(got), kComparedBytes), compare);
  return total;
}

}  // namespace headrace::tuning

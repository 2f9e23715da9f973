#include <headrace/filters/generic.hpp>

#include "filters/rules.hpp"
#include "filters/window.hpp"

namespace headrace::filters {

GenericFilter::GenericFilter(const AnyField& input, const Footprint& footprint,
                             const Options& options)
    : edge_(only_edge(options)),
      fill_(options.cval.real()),
      output_(options.output.value_or(input.dtype())) {
  constexpr std::size_t kMostValues = 4096;
  require_real(input.dtype(), "the input");
  const Taps taps = taps_of(input, footprint, options);
  if (taps.size() > kMostValues) {
    refuse(Refusal::value, "generic_filter has a window of {} elements; the limit is {}",
           taps.size(), kMostValues);
  }
  for (const Tap& tap : taps)
    offsets_.emplace_back(tap.offsets.begin(), tap.offsets.begin() + input.rank());
}

std::vector<Expr> GenericFilter::values(const Neighbours& doubles) const {
  std::vector<Expr> values;
  values.reserve(offsets_.size());
  for (const std::vector<int>& offsets : offsets_) values.push_back(doubles(offsets));
  return values;
}

Expr GenericFilter::result(const Expr& value) const { return converted(value, output_); }

AnyField generic_filter(const AnyField& input,
                        const std::function<Expr(std::span<const Expr>)>& function,
                        const Footprint& footprint, const Options& options) {
  const GenericFilter filter(input, footprint, options);
  return filtered({input.astype(DType::float64), filter.edge(), filter.fill()}, "generic_filter",
                  [&](const Neighbours& a) { return filter.result(function(filter.values(a))); });
}

}  // namespace headrace::filters

#include <headrace/filters/morphology.hpp>
#include <headrace/ufuncs.hpp>

#include "filters/extremes.hpp"
#include "filters/rules.hpp"

namespace headrace::filters {
namespace {

void require_footprint(const Footprint& footprint) {
  if (!footprint.size && !footprint.mask && !footprint.structure)
    refuse(Refusal::value, "a size, a footprint or a structure must be given");
}

/// For a step before the last, which keeps the input's type.
Options untyped(Options options) {
  options.output.reset();
  return options;
}

/// Integers wrap.
AnyField difference(const AnyField& a, const AnyField& b, DType output) {
  const bool are_bools = a.dtype() == DType::boolean && b.dtype() == DType::boolean;
  return converted(are_bools ? a ^ b : a - b, output);
}

}  // namespace

AnyField grey_erosion(const AnyField& input, const Footprint& footprint, const Options& options) {
  require_footprint(footprint);
  return extreme_filter(input, footprint, options, Extreme::least);
}

AnyField grey_dilation(const AnyField& input, const Footprint& footprint, const Options& options) {
  require_footprint(footprint);
  return extreme_filter(input, footprint, options, Extreme::greatest, true);
}

AnyField grey_opening(const AnyField& input, const Footprint& footprint, const Options& options) {
  return grey_dilation(grey_erosion(input, footprint, untyped(options)), footprint, options);
}

AnyField grey_closing(const AnyField& input, const Footprint& footprint, const Options& options) {
  return grey_erosion(grey_dilation(input, footprint, untyped(options)), footprint, options);
}

AnyField morphological_gradient(const AnyField& input, const Footprint& footprint,
                                const Options& options) {
  const AnyField dilated = grey_dilation(input, footprint, untyped(options));
  const AnyField eroded = grey_erosion(input, footprint, options);
  return difference(dilated, eroded, eroded.dtype());
}

AnyField morphological_laplace(const AnyField& input, const Footprint& footprint,
                               const Options& options) {
  const AnyField dilated = grey_dilation(input, footprint, untyped(options));
  const AnyField eroded = grey_erosion(input, footprint, options);
  const DType output = eroded.dtype();
  if (output == DType::boolean) refuse(Refusal::type, "morphological_laplace takes no bools");
  return difference(difference(converted(dilated + eroded, output), input, output), input, output);
}

AnyField white_tophat(const AnyField& input, const Footprint& footprint, const Options& options) {
  const AnyField opened = grey_opening(input, footprint, options);
  return difference(input, opened, opened.dtype());
}

AnyField black_tophat(const AnyField& input, const Footprint& footprint, const Options& options) {
  const AnyField closed = grey_closing(input, footprint, options);
  return difference(closed, input, closed.dtype());
}

}  // namespace headrace::filters

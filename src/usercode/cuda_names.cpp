#include "usercode/cuda_names.hpp"

#include <algorithm>
#include <array>

namespace headrace::usercode {
namespace {

// The prelude declares these, and each with an `f` after it, with the host's overloads.
constexpr std::string_view kCMathNames =
    "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 "
    "exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb isfinite isinf isnan j0 j1 "
    "labs ldexp lgamma llabs llrint llround log log10 log1p log2 logb lrint lround modf nearbyint "
    "nextafter pow remainder remquo rint round scalbn signbit sin sincos sinh sqrt tan tanh tgamma "
    "trunc y0 y1";

// These too may have an `f` after them.
constexpr std::string_view kOtherCudaNames =
    "MAJOR_VERSION MINOR_VERSION PATCH_LEVEL all any ballot blockDim blockIdx clock clock64 "
    "clock_t cospi dadd dim3 dmul dsub erfcinv erfcx erfinv fdivide free gridDim jn llmax llmin "
    "max min nan norm norm3d norm4d normcdf normcdfinv rcbrt rhypot rnorm rnorm3d rnorm4d rsqrt "
    "scalbln sincospi sinpi threadIdx ullmax ullmin umax umin warpSize yn";

constexpr std::array<std::string_view, 12> kCudaPrefixes{
    "atomic", "cuda",   "cyl_bessel_i", "libraryPropertyType", "make_", "surf1D",
    "surf2D", "surf3D", "surfCubemap",  "syncthreads_",        "tex",   "CUuuid"};

// Followed by a digit, as in `float3` and `int2double`.
constexpr std::string_view kCudaScalarNames =
    "char uchar short ushort int uint long ulong longlong ulonglong ll ull float double";

bool is_cuda_name(std::string_view word) {
  if (is_one_of(word, kOtherCudaNames) ||
      (word.ends_with('f') && is_one_of(word.substr(0, word.size() - 1), kOtherCudaNames))) {
    return true;
  }
  const std::size_t digit = word.find_first_of("1234");
  if (digit != std::string_view::npos && is_one_of(word.substr(0, digit), kCudaScalarNames)) {
    return !word.ends_with("_t");
  }
  return std::ranges::any_of(kCudaPrefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

}  // namespace

Names cuda_names_to_hide(const Names& words) {
  Names hidden;
  for (const Token name : lex(kCMathNames).code) {
    hidden.emplace(name);
    hidden.insert(std::string(name) + 'f');
  }
  for (const std::string& word : words) {
    if (is_cuda_name(word)) hidden.insert(word);
  }
  return hidden;
}

}  // namespace headrace::usercode

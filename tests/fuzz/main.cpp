#include <cstdint>
#include <cstdlib>
#include <map>

#include <headrace/error.hpp>

#include "fuzz/harnesses.hpp"

namespace {

auto chosen_harness() {
  using namespace fuzz;
  const std::map<std::string_view, void (*)(std::string_view)> harnesses{
      {"npy", npy},     {"grid", grid}, {"image", image},       {"tiff", tiff},
      {"video", video}, {"ildg", ildg}, {"cascade", cascade},   {"sbml", sbml},
      {"jobs", jobs},   {"plan", plan}, {"legality", legality}, {"bundle", bundle}};
  const char* name = std::getenv("HEADRACE_HARNESS");
  require(name != nullptr && harnesses.contains(name), "HEADRACE_HARNESS names no harness");
  return harnesses.at(name);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto harness = chosen_harness();
  try {
    harness({reinterpret_cast<const char*>(data), size});
  } catch (const headrace::Error& refusal) {
    fuzz::require(*refusal.what() != '\0', "a refusal names its cause");
  }
  return 0;
}

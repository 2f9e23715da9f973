#include "flowshop/cbc.hpp"

#include <headrace/flowshop.hpp>

#ifndef HEADRACE_CBC

namespace headrace::flowshop {

bool has_mip_solver() { return false; }

Solution solve_with_cbc(const Programme& /*programme*/, double /*cutoff*/, double /*seconds*/) {
  throw Error("the method mip needs CBC, and Headrace was built without it (coinor-libcbc-dev)");
}

}  // namespace headrace::flowshop

#else

#include <Cbc_C_Interface.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <csignal>
#include <memory>
#include <mutex>
#include <string>

#define CBC(function) reinterpret_cast<decltype(&(function))>(cbc_symbol(#function))

namespace headrace::flowshop {
namespace {

void* cbc_library() {
  static void* const library = ::dlopen(HEADRACE_CBC, RTLD_NOW | RTLD_LOCAL);
  return library;
}

void* cbc_symbol(const char* name) {
  void* address = has_mip_solver() ? ::dlsym(cbc_library(), name) : nullptr;
  if (address == nullptr) throw Error("the method mip needs CBC, and cannot load " HEADRACE_CBC);
  return address;
}

void load(Cbc_Model* model, const Programme& programme) {
  int count = 0;
  for (const auto& [cost, binary] : programme.columns) {
    CBC(Cbc_addCol)
    (model, fmt::format("c{}", count++).c_str(), 0, binary ? 1 : 1e30, cost,
     static_cast<char>(binary), 0, nullptr, nullptr);
  }
  for (const auto& [least, exact, columns, factors] : programme.rows) {
    CBC(Cbc_addRow)
    (model, fmt::format("r{}", count++).c_str(), static_cast<int>(columns.size()), columns.data(),
     factors.data(), exact ? 'E' : 'G', least);
  }
}

}  // namespace

bool has_mip_solver() { return cbc_library() != nullptr; }

Solution solve_with_cbc(const Programme& programme, double cutoff, double seconds) {
  static std::mutex mutex;  // CBC reads its parameters through globals
  const std::scoped_lock lock(mutex);
  const std::unique_ptr<Cbc_Model, decltype(&Cbc_deleteModel)> owner(CBC(Cbc_newModel)(),
                                                                     CBC(Cbc_deleteModel));
  Cbc_Model* model = owner.get();
  load(model, programme);
  const auto set = CBC(Cbc_setParameter);
  CBC(Cbc_setLogLevel)(model, 0);
  set(model, "log", "0");
  set(model, "timeMode", "elapsed");
  set(model, "seconds", std::to_string(seconds).c_str());
  set(model, "cutoff", std::to_string(cutoff).c_str());
  // On these programmes the three cost more time than they save.
  for (const char* feature : {"preprocess", "cuts", "heuristics"}) set(model, feature, "off");

  // CBC takes over SIGINT, and does not give it back.
  struct sigaction interrupt {};
  ::sigaction(SIGINT, nullptr, &interrupt);
  CBC(Cbc_solve)(model);
  ::sigaction(SIGINT, &interrupt, nullptr);

  Solution solution;
  const double* values = CBC(Cbc_bestSolution)(model);
  if (values != nullptr) solution.values.assign(values, values + programme.columns.size());
  if (values != nullptr && CBC(Cbc_isProvenOptimal)(model) != 0) {
    solution.bound = CBC(Cbc_getObjValue)(model);
  } else if (const double bound = CBC(Cbc_getBestPossibleObjValue)(model); bound < cutoff) {
    solution.bound = bound;
  }
  return solution;
}

}  // namespace headrace::flowshop

#endif

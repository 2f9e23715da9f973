// The kernels that one call needs.
#pragma once

#include <vector>

#include "execute/call.hpp"
#include "execute/prepared.hpp"

namespace headrace::execute {

/// If the call has no located arrays, for dense ones.
Variant variant_of(int group, const Prepared& prepared, const Call& call);

/// Both are by kernel, as `Prepared` numbers them, and keep their capacity.
struct KernelSet {
  /// A kernel for every group, whether or not this call launches it.
  void choose_all(const Prepared& prepared, const Call& call);
  /// All that packed arrays of other shapes may launch, if their rows are as said.
  void choose_ahead(const Prepared& prepared, const Call& call, bool ragged);
  /// Only those that the call launches when it takes whole frames.
  void choose_launched(const Prepared& prepared, const Call& call);
  /// For a call that launches portions of groups, and no copy or chain. `needs(group)` gives
  /// `aligned` if the portions keep whole rows and planes.
  void choose_for_portions(const Prepared& prepared, const Call& call, const auto& needs) {
    choose_all(prepared, call);
    for (int kernel = 0; kernel < std::ssize(variants); ++kernel) {
      const bool is_group = kernel < std::ssize(prepared.kernel_specs);
      variants[kernel] = is_group ? std::min(variants[kernel], needs(kernel)) : Variant::none;
    }
    prepared.choose_point_passes(variants);
  }

  /// Compiles those that are new, side by side.
  void load(const Prepared& prepared, device::Backend& backend) {
    prepared.load_kernels(backend, variants, kernels);
  }

  std::vector<Variant> variants;
  std::vector<const device::Kernel*> kernels;
};

}  // namespace headrace::execute

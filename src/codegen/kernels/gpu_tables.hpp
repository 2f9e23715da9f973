// Small tables that a direct task keeps in shared memory, where a look-up needs no 64-bit address.
#pragma once

#include "codegen/kernels/gpu_memory.hpp"

namespace headrace::kernels {

/// A buffer of one axis, and its place in the scratch memory.
template <int BufferIndex, int ElementBytes, int Offset>
struct Table {
  using Word = typename simt::WordOf<ElementBytes>::Type;
  static constexpr int kBuffer = BufferIndex;
  static constexpr int kOffset = Offset;
};

/// Each table repeats its last element up to `Entries`. Indices are then clamped to a constant,
/// which costs nothing where their type is too narrow to pass it.
template <int Entries, class... Held>
struct Tables {
  static constexpr bool kAny = sizeof...(Held) > 0;

  template <class Read>
  static consteval bool serve() {
    if constexpr (Read::kVia == Via::memory)
      return Read::kWhole && Read::rule(kX) == kClamp && ((Held::kBuffer == Read::kBuffer) || ...);
    return false;
  }

  template <class Args>
  static bool fit([[maybe_unused]] const Args& arguments) {
    return ((arguments.buffers[Held::kBuffer].extent[kX] <= Entries) && ...);
  }

  /// Every thread of the block calls this.
  template <class Memory, int Threads, class Args>
  static void fill(const Args& arguments, Index frame, char* scratch) {
    HEADRACE_NO_UNROLL
    for (int entry = simt::thread_index(); entry < Entries; entry += Threads)
      (copy<Held, Memory>(arguments.buffers[Held::kBuffer], frame, entry, scratch), ...);
  }

  template <class Read>
  static auto fetch(const char* scratch) {
    constexpr int kOffset = (0 + ... + (Held::kBuffer == Read::kBuffer ? Held::kOffset : 0));
    const auto* table = reinterpret_cast<const typename Read::Element*>(scratch + kOffset);
    return [table]<class Int>(const Array<Int, kAxes>& at) {
      return element_at(table + clamped<Int>(at[kX], 0, Entries - 1));
    };
  }

 private:
  template <class Own, class Memory>
  static void copy(const Buffer& buffer, Index frame, int entry, char* scratch) {
    using Word = typename Own::Word;
    reinterpret_cast<Word*>(scratch + Own::kOffset)[entry] =
        Memory::template load<Word>(buffer.data + frame * buffer.frame_stride +
                                    lesser<Index>(entry, buffer.extent[kX] - 1) * sizeof(Word));
  }
};

}  // namespace headrace::kernels

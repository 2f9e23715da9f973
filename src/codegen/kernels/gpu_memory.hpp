// Moves elements of any type between global memory and registers, in the widest words that fit.
#pragma once

#include "codegen/kernels/evaluate.hpp"
#include "codegen/kernels/simt.hpp"

// The entry point, which calls the glue's `run_parts`.
#define HEADRACE_GPU_ENTRY(threads)                                                          \
  HEADRACE_KERNEL(::headrace::kernels::AllArguments, threads) {                              \
    run_parts(arguments, {::headrace::simt::block_index(), ::headrace::simt::block_count()}, \
              ::headrace::simt::shared_memory());                                            \
  }

namespace headrace::kernels {

/// The widest access, up to 16 bytes, that divides `bytes`.
constexpr int widest_word(int bytes) { return lesser(bytes & -bytes, 16); }

template <int Bytes, int WordBytes = widest_word(Bytes)>
using Words = Array<typename simt::WordOf<WordBytes>::Type, Bytes / WordBytes>;

/// The value of the lane `Lanes` further on, or the lane's own if there is none.
template <int Lanes, class T>
T from_lane(const T& value) {
  auto words = same_bits<Words<sizeof(T), lesser(widest_word(sizeof(T)), 4)>>(value);
  repeat<sizeof(words) / sizeof(words[0])>([&](int i) {
    if constexpr (Lanes < 0) {
      words[i] = simt::shuffle_up(words[i], -Lanes);
    } else {
      words[i] = simt::shuffle_down(words[i], Lanes);
    }
  });
  return same_bits<T>(words);
}

/// The load policy of a group. `Coherent`: this launch may have written what the group reads.
template <bool Coherent>
struct GpuMemory {
  /// Every thread calls this before it first touches global memory.
  static void await_earlier_launch() { simt::await_earlier_launch(); }

  template <class Word, int Count>
  static void load_words(const char* address, Array<Word, Count>& words) {
    repeat<Count>([&](int i) {
      const Word* word = reinterpret_cast<const Word*>(address) + i;
      if constexpr (Coherent) {
        words[i] = simt::load_coherent(word);
      } else {
        words[i] = simt::load_cached(word);
      }
    });
  }

  template <class T, int WordBytes = alignof(T)>
  static T load(const char* address) {
    Words<sizeof(T), WordBytes> words;
    load_words(address, words);
    return same_bits<T>(words);
  }

  template <class T, int WordBytes = alignof(T)>
  static void store(char* address, const T& value) {
    using Word = typename simt::WordOf<WordBytes>::Type;
    const auto words = same_bits<Words<sizeof(T), WordBytes>>(value);
    repeat<static_cast<int>(sizeof(T)) / WordBytes>(
        [&](int i) { simt::store(reinterpret_cast<Word*>(address) + i, words[i]); });
  }

  /// Adjacent elements, in wide words if their address allows.
  template <class T, int Count>
  static void load_row(const char* address, Cells<T, Count>& row) {
    constexpr int kWord = widest_word(sizeof(row));
    if (aligned<T, kWord>(address)) {
      row.cells = load<Array<T, Count>, kWord>(address);
    } else {
      repeat<Count>([&](int i) { row[i] = load<T>(address + i * sizeof(T)); });
    }
  }

  template <class T, int Count>
  static void store_row(char* address, const Cells<T, Count>& row) {
    constexpr int kWord = widest_word(sizeof(row));
    if (aligned<T, kWord>(address)) {
      store<Array<T, Count>, kWord>(address, row.cells);
    } else {
      repeat<Count>([&](int i) { store<T>(address + i * sizeof(T), row[i]); });
    }
  }

 private:
  template <class T, int WordBytes>
  static bool aligned(const char* address) {
    return WordBytes == alignof(T) || reinterpret_cast<unsigned long>(address) % WordBytes == 0;
  }
};

}  // namespace headrace::kernels

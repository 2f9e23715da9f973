// Moves elements of any type between global memory and registers, in the widest words that fit.
#pragma once

#include "codegen/kernels/evaluate.hpp"
#include "codegen/kernels/simt.hpp"
#include "codegen/kernels/tasks.hpp"

namespace headrace::kernels {

/// The widest access, up to 16 bytes, that divides `bytes`.
constexpr int widest_word(int bytes) { return lesser(bytes & -bytes, 16); }

template <int Bytes, int WordBytes = widest_word(Bytes)>
using Words = Array<typename simt::WordOf<WordBytes>::Type, Bytes / WordBytes>;

template <class T, class Shuffle>
T shuffled(const T& value, const Shuffle& shuffle) {
  auto words = same_bits<Words<sizeof(T), lesser(widest_word(sizeof(T)), 4)>>(value);
  repeat<sizeof(words) / sizeof(words[0])>([&](int i) { words[i] = shuffle(words[i]); });
  return same_bits<T>(words);
}

/// The value of the lane `Lanes` further on, or the lane's own if there is none.
template <int Lanes, class T>
T from_lane(const T& value) {
  if constexpr (Lanes < 0) {
    return shuffled(value, [](unsigned word) { return simt::shuffle_up(word, -Lanes); });
  } else {
    return shuffled(value, [](unsigned word) { return simt::shuffle_down(word, Lanes); });
  }
}

template <class T>
T from_last_lane(const T& value) {
  return shuffled(value, [](unsigned word) { return simt::shuffle(word, kWarpSize - 1); });
}

inline int lane_index() { return simt::thread_index() % kWarpSize; }

/// The lanes' values up to this lane's, combined in order.
template <class T, class Op>
T warp_scan(T value, const Op& op) {
  for_each(Integers<1, 2, 4, 8, 16>{}, [&]<int Lanes>(Constant<Lanes>) {
    const T before = from_lane<-Lanes>(value);
    if (lane_index() >= Lanes) value = op(before, value);
  });
  return value;
}

/// This warp among those of all the blocks. The shuffle tells the compiler that the whole warp
/// takes the same branches.
template <int Threads>
Worker warp_of(Worker block) {
  constexpr unsigned kWarps = Threads / kWarpSize;
  const unsigned warp = kWarps == 1 ? 0 : simt::shuffle(simt::thread_index() / kWarpSize, 0);
  return {block.index * kWarps + warp, block.count * kWarps};
}

/// The load policy of a group.
struct GpuMemory {
  static void raise(long* alarm, long value) { simt::atomic_max(alarm, value); }

  /// Every thread calls this before it first touches global memory.
  static void await_earlier_launch() { simt::await_earlier_launch(); }

  /// `Early`: the words are not needed for a while.
  template <bool Early = false, class Word, int Count>
  static void load_words(const char* address, Array<Word, Count>& words) {
    repeat<Count>([&](int i) {
      const Word* word = reinterpret_cast<const Word*>(address) + i;
      if constexpr (Early) {
        words[i] = simt::load_early(word);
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

  static const char* opaque(const char* address) {
    return reinterpret_cast<const char*>(simt::opaque(reinterpret_cast<unsigned long>(address)));
  }
  /// Not narrowed to the bytes that are used.
  static unsigned long load_whole_word(const char* address) {
    return simt::opaque(load<unsigned long>(address));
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

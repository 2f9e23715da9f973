// Lets a tile stay in registers for all the rounds of its loop, if every tile has a block of its
// own. Between rounds it trades only its rim for its halo. Each word travels beside the number of
// its trade, so it is its own flag, and needs no fence.
//
// Trades use two sets of words in turn. That is enough because halos are symmetric: a tile has
// read from all its readers, which have therefore read its trade before, when it writes the next.
#pragma once

#include "codegen/kernels/block_state.hpp"

namespace headrace::kernels {

class HaloExchange {
 public:
  /// Of a domain of `cells`, the thread's column is at `first` in row 0. An element of all the
  /// carried fields takes `words`. `gives` and `takes` have a bit for each of the thread's rows.
  HaloExchange(int first, int cells, int columns, int words, unsigned gives, unsigned takes)
      : cells_(cells),
        words_(words),
        row_bytes_(columns * static_cast<int>(sizeof(*column_))),
        gives_(gives),
        takes_(takes) {
    const BlockState& own = block_state();
    if (own.node.exchange == 0) return;
    number_ = *count();
    column_ = own.launch->exchange_words +
              (own.node.exchange - 1 + 2 * own.task.slot() * words * cells + first);
  }

  /// Of the whole task.
  static int steps() { return block_state().steps; }

  /// Every thread of the block calls this, and it ends in a barrier. Returns false after a stall.
  /// `rows` has the place in the domain of each of the thread's rows.
  template <int Rows, class... T>
  bool trade(const Array<int, Rows>& rows, Array<T, Rows>&... carried) {
    const PartLaunch& launch = *block_state().launch;
    ++number_;
    unsigned long* column = column_ + number_ % 2 * words_ * cells_;
    int taken = 0;
    const auto next_words = [&](int element_bytes) {
      taken += exchange_words(element_bytes);
      return [&, carry = taken - exchange_words(element_bytes)](int row, int word) {
        const auto* first = reinterpret_cast<const char*>(column + (carry + word) * cells_);
        return reinterpret_cast<unsigned long*>(simt::advanced(first, rows[row], row_bytes_));
      };
    };
    (give(carried, next_words(sizeof(T))), ...);
    if (simt::thread_index() == 0) simt::add_relaxed(&launch.control->tasks_finished, 1U);
    bool stalled = false;
    taken = 0;
    ((stalled |= !take(carried, next_words(sizeof(T)), launch)), ...);
    return !simt::any_in_block(stalled);
  }

  void finish() const {
    if (block_state().node.exchange != 0 && simt::thread_index() == 0) *count() = number_;
  }

 private:
  template <class T>
  using Pieces = Words<sizeof(T), exchange_piece_bytes(sizeof(T))>;

  /// The trades of this task so far, in all launches.
  static unsigned* count() {
    const BlockState& own = block_state();
    return own.launch->exchange_counts + own.task.slot() * own.launch->node_count + own.task.node();
  }

  template <class T, int Rows, class Address>
  void give(const Array<T, Rows>& cells, const Address& address) const {
    repeat<Rows>([&](int row) {
      const auto pieces = same_bits<Pieces<T>>(cells[row]);
      repeat<exchange_words(sizeof(T))>([&](int word) {
        if ((gives_ >> row & 1) != 0)
          simt::store_relaxed(address(row, word), 1UL * number_ << 32 | pieces[word]);
      });
    });
  }

  template <class T, int Rows, class Address>
  bool take(Array<T, Rows>& cells, const Address& address, const PartLaunch& launch) const {
    constexpr int kWords = exchange_words(sizeof(T));
    HEADRACE_NO_UNROLL
    for (Watchdog watchdog;;) {
      Array<Array<unsigned long, kWords>, Rows> words;
      repeat<Rows * kWords>([&](int i) {
        const int row = i / kWords;
        words[row][i % kWords] = 1UL * number_ << 32 | same_bits<Pieces<T>>(cells[row])[i % kWords];
        if ((takes_ >> row & 1) != 0)
          words[row][i % kWords] = simt::load_relaxed(address(row, i % kWords));
      });
      unsigned late = 0;
      repeat<Rows * kWords>([&](int i) {
        late |= static_cast<unsigned>(words[i / kWords][i % kWords] >> 32) ^ number_;
      });
      if (late == 0) {
        repeat<Rows>([&](int row) {
          Pieces<T> pieces;
          repeat<kWords>([&](int word) { pieces[word] = static_cast<unsigned>(words[row][word]); });
          cells[row] = same_bits<T>(pieces);
        });
        return true;
      }
      if (watchdog.expired(launch)) return false;
    }
  }

  unsigned long* column_ = nullptr;
  unsigned number_ = 0;
  int cells_;
  int words_;
  int row_bytes_;
  unsigned gives_;
  unsigned takes_;
};

}  // namespace headrace::kernels

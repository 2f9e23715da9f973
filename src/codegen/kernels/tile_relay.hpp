// Lets a tile stay in registers for all the rounds of its loop, if every tile has a block of its
// own. Between rounds it trades only its rim for its halo. Each word travels beside the number of
// its trade, so it is its own flag, and needs no fence.
//
// Trades use two sets of words in turn. That is enough because halos are symmetric: a tile has
// read from all its readers, which have therefore read its trade before, when it writes the next.
#pragma once

#include "codegen/kernels/task_desk.hpp"

namespace headrace::kernels {

/// `Carries` tells which of the nodes' values go from one step to the next.
template <class Group, int Rows, class Carries>
class TileRelay {
 public:
  /// `index` and `place`: the thread's first element, as in `GpuTile`.
  TileRelay(const Header& header, const Box& task, const Array<int, kAxes>& index,
            const Array<int, kAxes>& place, bool seated) {
    const Desk& own = desk();
    if (own.node.relay == 0) return;
    number_ = *count();
    Zone column{seated, seated, false};
    int first = 0;
    for_axes<Group::kRank>([&](auto axis) {
      const auto extent = static_cast<int>(header.extent[axis]);
      first = first * extent + (axis == kY ? 0 : place[axis]);
      cells_ *= extent;
      if constexpr (axis != kY) column = narrowed<axis>(column, header, task, index[axis]);
    });
    repeat<Rows>([&](int row) {
      const Zone zone = narrowed<kY>(column, header, task, index[kY] + row);
      gives_ |= zone.owned && zone.on_rim ? 1U << row : 0;
      takes_ |= zone.held && !zone.owned ? 1U << row : 0;
    });
    row_bytes_ = static_cast<int>(header.extent[kX] * sizeof(*column_));
    column_ =
        own.launch->relay_words +
        (own.node.relay - 1 + 2 * own.task.slot() * words_before(Carries::kSize) * cells_ + first);
  }

  /// Of the whole task.
  static int steps() { return desk().steps; }

  /// Every thread of the block calls this, and it ends in a barrier. Returns false after a stall.
  template <class RowPlace>
  bool trade(NodeCells<Group, Rows>& values, const RowPlace& row_place) {
    const PartLaunch& launch = *desk().launch;
    ++number_;
    unsigned long* column = column_ + number_ % 2 * words_before(Carries::kSize) * cells_;
    const auto words_of = [&](int carry) {
      return [&, carry](int row, int word) {
        const auto* first = reinterpret_cast<const char*>(column + (carry + word) * cells_);
        return reinterpret_cast<unsigned long*>(simt::advanced(first, row_place(row), row_bytes_));
      };
    };
    for_each(typename Carries::Positions{}, [&]<int C>(Constant<C>) {
      give(item_of<TypeAt<C, Carries>::kTo>(values), words_of(words_before(C)));
    });
    if (simt::thread_index() == 0) simt::add_relaxed(&launch.control->tasks_finished, 1U);
    bool stalled = false;
    for_each(typename Carries::Positions{}, [&]<int C>(Constant<C>) {
      stalled |= !take(item_of<TypeAt<C, Carries>::kTo>(values), words_of(words_before(C)), launch);
    });
    return !simt::any_in_block(stalled);
  }

  void finish() const {
    if (desk().node.relay != 0 && simt::thread_index() == 0) *count() = number_;
  }

 private:
  struct Zone {
    /// In the task or its halo, in the task, and in some task's halo.
    bool held;
    bool owned;
    bool on_rim;
  };

  template <class T>
  using Pieces = Words<sizeof(T), relay_piece_bytes(sizeof(T))>;

  static consteval int words_before(int carry) {
    return []<int... C>(Integers<C...>, int end) {
      using Nodes = typename Group::Nodes;
      return (0 + ... +
              (C < end
                   ? relay_words(sizeof(typename TypeAt<TypeAt<C, Carries>::kTo, Nodes>::Element))
                   : 0));
    }
    (typename Carries::Positions{}, carry);
  }

  /// The trades of this task so far, in all launches.
  static unsigned* count() {
    const Desk& own = desk();
    return own.launch->relay_counts + own.task.slot() * own.launch->node_count + own.task.node();
  }

  template <int Axis>
  static Zone narrowed(Zone zone, const Header& header, const Box& task, int index) {
    constexpr int kReach = Group::Halo::high(Axis);
    const HeldRange<int> held = held_range<int, Group, Axis>(header, task);
    const int inset = lesser(sealed(index - static_cast<int>(task.begin[Axis])),
                             sealed(static_cast<int>(task.end[Axis]) - 1 - index));
    return {zone.held && index >= held.first && index <= held.last, zone.owned && inset >= 0,
            zone.on_rim || inset < kReach};
  }

  template <class T, class Address>
  void give(const Cells<T, Rows>& cells, const Address& address) const {
    repeat<Rows>([&](int row) {
      const auto pieces = same_bits<Pieces<T>>(cells[row]);
      repeat<relay_words(sizeof(T))>([&](int word) {
        if ((gives_ >> row & 1) != 0)
          simt::store_relaxed(address(row, word), 1UL * number_ << 32 | pieces[word]);
      });
    });
  }

  template <class T, class Address>
  bool take(Cells<T, Rows>& cells, const Address& address, const PartLaunch& launch) const {
    constexpr int kWords = relay_words(sizeof(T));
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
  int cells_ = 1;
  int row_bytes_ = 0;
  unsigned number_ = 0;
  /// A bit for each of the thread's rows.
  unsigned gives_ = 0;
  unsigned takes_ = 0;
};

/// The load policy of a part's tasks.
template <class Memory>
struct InPart : Memory {
  template <class Group, int Rows, class Carries>
  using Relay = TileRelay<Group, Rows, Carries>;
};

}  // namespace headrace::kernels

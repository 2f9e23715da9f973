// Loops of one vector's length, for a CPU. Its compiler then needs no code for the ends of a row,
// which would be most of what it writes, and slow.
#pragma once

#include <span>

#include "emit/function.hpp"

namespace headrace::emit {

/// The vectoriser has to see a row's whole body, and no store may alias the arguments.
inline constexpr const char* kRowFunction = "[[gnu::noinline]] HEADRACE_FLATTEN static void @";
inline constexpr const char* kOwnArguments = "const Arguments arguments = shared";

/// Leaves a runner's work to such a function.
void with_own_arguments(Function& runner, const Writer& write);

/// For a kind whose one class writes for both devices.
template <class Own>
void write_for_device(Function& f, const Box& box, const Worker& worker) {
  if (f.on_gpu()) return Own(f).write_for_gpu(box, worker);
  with_own_arguments(f, [](Function& rows, const Box& own_box, const Worker& own_worker) {
    Own(rows).write_for_cpu(own_box, own_worker);
  });
}

/// A vector of the nodes' narrowest numbers, or fewer where tasks are narrow. They count as
/// no wider than `narrowest` bytes.
Expr chunk_length(Code& code, std::span<const plan::Node> nodes, std::int64_t task_width,
                  std::size_t narrowest = 4);

/// Covers a range of at least `length` by chunks. They begin at multiples of it, but for the first
/// and the last, which overlap their neighbours instead. `body` gets each one's first index.
void chunk_loop(Code& code, const Expr& begin, const Expr& end, const Expr& length,
                const Expr& shift, const Code::LoopBody& body);
/// Over one chunk.
void lane_loop(Code& code, const Expr& first, const Expr& length, const Code::LoopBody& body);

}  // namespace headrace::emit

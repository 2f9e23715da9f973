// Runs a Program on frames in host memory that its caller hands over one by one. Copies, uploads,
// kernels and downloads of successive frames overlap each other, and the caller's own work.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "execute/call.hpp"
#include "text/program.hpp"

namespace headrace::text {

/// For use by one thread at a time. Both calls throw what went wrong with any frame.
class FrameStream {
 public:
  /// The inputs named in `shared` are read from the first frame alone. `program` must outlive the
  /// stream. Up to `depth` frames can be under way.
  FrameStream(const Program& program, std::vector<std::string> shared, Arguments arguments,
              int depth);
  FrameStream(const FrameStream&) = delete;
  FrameStream& operator=(const FrameStream&) = delete;
  ~FrameStream();

  /// Returns once `inputs` have been read. `outputs` must live until its `pop`. All frames have
  /// the names and shapes of the first.
  void push(const Bindings& inputs, const Bindings& outputs);
  /// Returns once the outputs of the oldest frame are complete.
  void pop();

 private:
  using Arrays = std::vector<transfer::Array>;

  Steps steps_for(const Bindings& inputs, const Bindings& outputs);
  bool fill(const Token& token);
  void deliver(const Token& token);
  void stop();
  void end();
  template <class Condition>
  void await(Condition condition);

  const Program& program_;
  std::vector<std::string> shared_;
  Arguments arguments_;
  int depth_;
  execute::Call call_;
  /// The indices of the Program's inputs that each frame gives.
  std::vector<std::size_t> framed_;
  std::vector<std::vector<std::byte>> dense_shared_;
  std::optional<Shapes> shapes_;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// `call_` holds a frame that is still to be read.
  bool offered_ = false;
  std::deque<Arrays> awaited_;
  std::int64_t complete_ = 0;
  bool ending_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::stop_source stop_;
  std::jthread runner_;
};

}  // namespace headrace::text

#include "halide_cpu_peer.hpp"

#include <headrace/threads.hpp>

#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "halide_call.hpp"
#include "halide_peer.hpp"

namespace bench {
namespace {

/// Keeps Halide's temporaries from call to call, in the kind of pages that ours get. With malloc it
/// would fault them in anew each time. A pipeline frees a block on the thread that took it.
class KeptMemory {
 public:
  static KeptMemory& of_thread() {
    thread_local KeptMemory memory;
    return memory;
  }

  void* take(std::size_t bytes) {
    auto idle = idle_.extract(bytes);
    hr::Buffer<std::byte> block =
        idle ? std::move(idle.mapped()) : hr::Buffer<std::byte>(hr::Device::cpu(), bytes);
    void* address = block.data();
    taken_.emplace(address, std::move(block));
    return address;
  }

  void give_back(void* address) {
    hr::Buffer<std::byte>& block = taken_.at(address);
    const std::size_t bytes = block.size();
    idle_.emplace(bytes, std::move(block));
    taken_.erase(address);
  }

 private:
  std::map<void*, hr::Buffer<std::byte>> taken_;
  std::multimap<std::size_t, hr::Buffer<std::byte>> idle_;
};

SharedLibrary open_cpu_module(const std::filesystem::path& path) {
  SharedLibrary module(path, RTLD_LOCAL | RTLD_NODELETE);  // its threads stay
  HALIDE_RUNTIME(module, halide_set_num_threads)(headrace::thread_count());
  HALIDE_RUNTIME(module, halide_set_custom_malloc)
  ([](void*, std::size_t bytes) { return KeptMemory::of_thread().take(bytes); });
  HALIDE_RUNTIME(module, halide_set_custom_free)
  ([](void*, void* block) { KeptMemory::of_thread().give_back(block); });
  return module;
}

Contender halide_on_cpu(const SharedLibrary& module, const HalidePipeline& pipeline,
                        const Workload& workload, const hr::Device& device) {
  const auto call = std::make_shared<HalideCall>(
      module, pipeline, workload, device, [](halide_buffer_t& buffer, std::byte* memory) {
        buffer.host = reinterpret_cast<std::uint8_t*>(memory);
      });
  return [call](std::optional<std::int64_t> steps) { return [=] { call->run(steps); }; };
}

}  // namespace

std::vector<CpuPeer> halide_cpu_peers(const Workload& workload, const hr::Device& device) {
  if (!__builtin_cpu_supports("avx2")) throw std::runtime_error("the baselines need AVX2");
  std::vector<CpuPeer> peers;
  for (const std::filesystem::path& path : halide_modules("cpu-halide-")) {
    const std::string release = path.stem();
    const SharedLibrary module = open_cpu_module(path);
    std::istringstream index(module.find<const char*()>("baselines")());
    std::string name;
    std::string schedule;
    for (int steps_per_call = 0; index >> name >> schedule >> steps_per_call;) {
      if (name != workload.halide.name ||
          (schedule.ends_with("avx512") && !__builtin_cpu_supports("avx512bw")))
        continue;
      const HalidePipeline pipeline{name + "_" + schedule, steps_per_call};
      peers.push_back({release + " " + schedule, steps_per_call, [=, &workload] {
                         return halide_on_cpu(module, pipeline, workload, device);
                       }});
    }
  }
  return peers;
}

}  // namespace bench

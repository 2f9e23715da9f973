#include <array>
#include <cstdint>
#include <thread>

#include "device/kernels.hpp"
#include "support/devices.hpp"

namespace headrace::test {
namespace {

using Words = std::vector<unsigned>;

class Backend : public DeviceTest {
 protected:
  device::Backend& backend() const { return *internals(device()); }
  bool on_host() const { return GetParam() == DeviceKind::cpu; }
  codegen::Source source(const std::string& body) const {
    return on_host() ? cpu_source(body) : simt_source(body);
  }
  // Its result depends on the order of launches.
  codegen::Source append_digit() const { return source("data[block] = data[block] * 3 + value;"); }
};
HEADRACE_ON_EVERY_DEVICE(Backend);

TEST_P(Backend, DescribesItsMachine) {
  const plan::Machine& machine = backend().machine();
  EXPECT_EQ(machine.target, on_host() ? plan::Target::cpu : plan::Target::gpu);
  EXPECT_GE(machine.cores, 1);
  EXPECT_GT(machine.cycles_per_second, 1e8);
  EXPECT_GT(machine.bytes_per_second, 1e9);
  EXPECT_GE(machine.scratch_bytes, 32768U);
  EXPECT_GE(machine.cache_bytes, machine.scratch_bytes);
  EXPECT_FALSE(device().model().empty());
}

TEST_P(Backend, AllocatesAlignedMemoryAndLocatesIt) {
  using device::Location;
  const Location host = on_host() ? Location::device : Location::host;
  const std::int64_t before = statistics().allocations;
  for (const std::size_t bytes : {0, 1, 1000, 5 << 20}) {
    for (const Memory kind : {Memory::device, Memory::pinned}) {
      const auto memory = backend().allocate(bytes, kind);
      ASSERT_NE(memory, nullptr);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory.get()) % 256, 0U);
      EXPECT_EQ(backend().locate(static_cast<char*>(memory.get()) + bytes / 2),
                kind == Memory::device ? Location::device : host);
    }
  }
  EXPECT_EQ(statistics().allocations - before, 8);
  EXPECT_EQ(backend().locate(&before), host);
}

TEST_P(Backend, RefusesTooMuchMemoryAndCarriesOn) {
  EXPECT_TRUE(throws<OutOfMemory>("1125899906842624 bytes",
                                  [&] { Buffer<char>(device(), std::size_t{1} << 50); }));
  EXPECT_THROW(Buffer<double>(device(), (std::size_t{1} << 61) + 1), OutOfMemory);
  EXPECT_EQ(download(zeros(device(), 2)), Words(2));
}

TEST_P(Backend, CopiesBetweenEveryKindOfMemory) {
  Words sent(600'001);
  for (unsigned i = 0; i < sent.size(); ++i) sent[i] = i * 2654435761U;
  Buffer<unsigned> pinned(device(), sent.size(), Memory::pinned);
  Buffer<unsigned> first(device(), sent.size());
  Buffer<unsigned> second(device(), sent.size());
  pinned.copy_from(sent);
  const auto queue = backend().make_queue();
  queue->copy(first.data(), pinned.data(), sent.size() * sizeof(unsigned));
  queue->copy(second.data(), first.data(), sent.size() * sizeof(unsigned));
  queue->copy(nullptr, nullptr, 0);
  queue->record()->wait();
  EXPECT_TRUE(download(second) == sent);
  EXPECT_TRUE(throws("12 bytes into 2400004", [&] { first.copy_from(Words(3)); }));
}

TEST_P(Backend, RunsEveryBlockOnceWithAllItsScratch) {
  const std::size_t bytes = backend().machine().scratch_bytes;
  const auto kernel = source(R"(
    volatile unsigned* last = scratch + value;
    *last = block + blocks;
    data[block] += *last + reinterpret_cast<unsigned long>(scratch) % 128;)");
  const Words result = run_once(device(), kernel, {301, 1, bytes}, 301, bytes / 4 - 1);
  for (unsigned block = 0; block < 301; ++block) ASSERT_EQ(result[block], block + 301);
}

// On a GPU these runs instantiate graphs, replay them, and update them while in flight.
TEST_P(Backend, KeepsOrderAsValuesPointersAndGridsChange) {
  const auto kernel = compile_one(device(), append_digit());
  std::array buffers{zeros(device(), 4), zeros(device(), 4)};
  std::array expected{Words(4), Words(4)};
  const auto queue = backend().make_queue();
  for (unsigned run = 0; run < 8; ++run) {
    const unsigned which = run / 2 % 2;
    const unsigned blocks = run < 5 ? 4 : 3;
    queue->use_stream(nullptr);
    for (unsigned step = 0; step < 49; ++step) {
      launch(*queue, *kernel, {blocks}, {buffers[which].data(), step + run / 6});
      for (unsigned i = 0; i < blocks; ++i) {
        expected[which][i] = expected[which][i] * 3 + step + run / 6;
      }
      if (step % 4 == 3) queue->flush();
    }
    queue->record();
  }
  queue->record()->wait();
  EXPECT_EQ(download(buffers[0]), expected[0]);
  EXPECT_EQ(download(buffers[1]), expected[1]);
}

TEST_P(Backend, TakesLargeArguments) {
  codegen::Source large = source("data[0] = static_cast<const unsigned*>(ARGUMENTS)[7999];");
  large.text.replace(large.text.find("unused;"), 7, "unused[7997];");
  large.text.insert(0, on_host() ? "#define ARGUMENTS arguments\n"
                                 : "#define ARGUMENTS static_cast<const void*>(&arguments)\n");
  Buffer<unsigned> buffer = zeros(device(), 1);
  std::vector<Arguments> arguments(2000, {buffer.data(), 0});
  const auto kernel = compile_one(device(), large);
  const auto queue = backend().make_queue();
  for (unsigned launches = 1; launches <= 3; ++launches) {
    arguments.back().unused = launches;
    for (unsigned i = 0; i < std::min(launches, 2U); ++i) {
      queue->launch({kernel.get(), 1, 1, 0, std::as_bytes(std::span(arguments))});
    }
    queue->record()->wait();
    EXPECT_EQ(download(buffer), Words{launches});
  }
}

TEST_P(Backend, QueuesWorkFromSeveralThreadsAndFinishWhenDestroyed) {
  std::array<Words, 4> results;
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (unsigned t = 0; t < results.size(); ++t) {
    threads.emplace_back([&, t] {
      const auto kernel = compile_one(device(), append_digit());
      Buffer<unsigned> buffer = zeros(device(), 64);
      auto queue = backend().make_queue();
      for (int i = 0; i < 3; ++i) launch(*queue, *kernel, {64}, {buffer.data(), t});
      queue.reset();
      results[t] = download(buffer);
    });
  }
  threads.clear();
  for (unsigned t = 0; t < results.size(); ++t) EXPECT_EQ(results[t], Words(64, 13 * t));
}

TEST_P(Backend, ReportsTheFileAndLineOfACompileErrorEveryTime) {
  codegen::Source broken = source("");
  broken.text.insert(0, "#include \"my stages/it's $(broken).hpp\"\n");
  broken.headers.push_back({"my stages/it's $(broken).hpp", "\n\nint x = no_such_name;\n"});
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(throws<CompileError>(GetParam() == DeviceKind::gpu
                                         ? "\nmy stages/it's $(broken).hpp(3)"
                                         : "\nmy stages/it's $(broken).hpp:3",
                                     [&] { compile_one(device(), broken); }));
  }
}

TEST_P(Backend, ExactForbidsContraction) {
  // The square of 1 + 2^-12 has a last bit that only a fused multiply-add keeps.
  codegen::Source exact = source(R"(
    const float x = 1 + value / 4096.0f;
    data[0] = (x * x - (1 + value / 2048.0f) == 0) ? 1 : 2;)");
  exact.exact = true;
  EXPECT_EQ(run_once(device(), exact, {}, 1, 1), Words{1});
}

// The same expectations hold the emulator to the card.
class Simt : public DeviceTest {};
HEADRACE_ON_DEVICES(Simt, DeviceKind::emulator, DeviceKind::gpu);

TEST_P(Simt, ShufflesWithinEachWarp) {
  const auto kernel = simt_source(R"(
    data[3 * thread] = shuffle_up(thread, 2);
    data[3 * thread + 1] = shuffle_down(thread, 5);
    data[3 * thread + 2] = shuffle(thread, thread * 7 - 1);)");
  const Words result = run_once(device(), kernel, {1, 96}, 3 * 96);
  for (unsigned thread = 0; thread < 96; ++thread) {
    const unsigned lane = thread % 32;
    EXPECT_EQ(result[3 * thread], lane < 2 ? thread : thread - 2);
    EXPECT_EQ(result[3 * thread + 1], lane >= 27 ? thread : thread + 5);
    EXPECT_EQ(result[3 * thread + 2], thread - lane + (thread * 7 - 1) % 32);
  }
}

TEST_P(Simt, SharesMemoryAcrossBarriersAndMovesWords) {
  const auto kernel = simt_source(R"(
    scratch[thread] = thread + block;
    for (unsigned half = 512; half > 0; half /= 2) {
      barrier();
      if (thread < half) scratch[thread] += scratch[thread + half];
    }
    if (thread != 0) return;
    auto* out = reinterpret_cast<WordOf<16>::Type*>(data) + block;
    auto word = load_early(out);
    word.w += scratch[0];
    store(out, word);)");
  const Words result = run_once(device(), kernel, {2, 1024, 4096}, 8);
  EXPECT_EQ(result, (Words{0, 0, 0, 523776, 0, 0, 0, 523776 + 1024}));
}

TEST_P(Simt, RefusesTooMuchSharedMemory) {
  const std::size_t bytes = internals(device())->machine().scratch_bytes + 128;
  EXPECT_TRUE(throws(std::to_string(bytes) + " bytes of shared memory", [&] {
    run_once(device(), simt_source(""), {1, 1, bytes}, 1);
  }));
}

}  // namespace
}  // namespace headrace::test

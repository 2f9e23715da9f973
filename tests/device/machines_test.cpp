// GPUs that we do not have, through a stand-in for their driver.
#include <dlfcn.h>

#include <filesystem>

#include "device/fresh_process.hpp"
#include "device/stand_in/machine.hpp"
#include "execute/executor.hpp"
#include "execute/heat.hpp"
#include "plan/default_plan.hpp"
#include "support/parts.hpp"

namespace headrace::test {
namespace {

class OtherMachines : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(HEADRACE_STAND_IN_DRIVER)) GTEST_SKIP() << "needs the build tree";
  }

  /// Once they are loaded, the bare names of the libraries find the stand-ins.
  static void install(const StandInMachine& machine) {
    for (const char* file : {HEADRACE_STAND_IN_DRIVER, HEADRACE_STAND_IN_NVRTC}) {
      void* find = ::dlsym(::dlopen(file, RTLD_NOW), "stand_in_machine");
      *reinterpret_cast<StandInMachine* (*)()>(find)() = machine;
    }
  }
  /// Its driver takes no NVRTC but the stand-in.
  static StandInMachine with(std::vector<StandInMachine::Gpu> gpus) {
    return {.gpus = std::move(gpus), .driver_version = 12090};
  }
  static void expect_auto(const std::string& name) {
    for (int call = 0; call < 2; ++call) EXPECT_EQ(Device::best().name(), name);
  }
};

TEST_F(OtherMachines, HaveAPlanWhateverSpeedsTheirDriverKeepsToItself) {
  using namespace device::cuda;
  const auto check = [] {
    std::vector gpus(3, StandInMachine::gpu(80));
    for (const int which : {kDeviceKilohertz, kDeviceMemoryKilohertz, kDeviceMemoryBusBits,
                            kDeviceCacheBytes, kDeviceHasWatchdog}) {
      gpus[1][which] = 0;
      gpus[2].erase(which);
    }
    install(with(gpus));
    const graph::Graph graph = internals(heat_pipeline()).finish();
    execute::Call call(graph);
    call.bind_shapes({{"temp", {512, 512}}, {"power", {512, 512}}}, {{"steps", 100}});
    for (int index = 0; index < 3; ++index) {
      const plan::Machine& machine = internals(Device::cuda(index))->machine();
      EXPECT_GT(default_plan(graph, call.sizes, machine).groups.at(0).config.steps, 1);
      EXPECT_FALSE(machine.has_watchdog);
    }
    EXPECT_EQ(system_info().find("peak_bytes_per_second"), std::string::npos);
  };
  EXPECT_IN_FRESH_PROCESS("^$", check());
}

TEST_F(OtherMachines, PassOverAnOldCardAndSayWhyOnce) {
  EXPECT_IN_FRESH_PROCESS(
      "^headrace: not using the GPU cuda:0: Stand-in is sm_61, and Headrace needs sm_70 or "
      "later\n$",
      install(with({StandInMachine::gpu(61), StandInMachine::gpu(80)}));
      expect_auto("cuda:1"); EXPECT_ERROR("cuda:0: Stand-in is sm_61", Device::cuda()));
}

TEST_F(OtherMachines, PassOverAnOldNvrtc) {
  if (std::filesystem::exists("/usr/local/cuda/lib64/libnvrtc.so.12"))
    GTEST_SKIP() << "a newer one";
  StandInMachine machine = with({StandInMachine::gpu(80)});
  machine.nvrtc_minor = 2;
  EXPECT_IN_FRESH_PROCESS(
      "^headrace: not using the GPU cuda:0: [^\n]* is NVRTC 12.2, and Headrace needs 12.3[^\n]*\n$",
      ::unsetenv("CUDA_HOME");
      ::unsetenv("CUDA_PATH"); install(machine); expect_auto("cpu"); EXPECT_ERROR(
          "NVRTC 12.2", internals(Device::cuda())->compile(std::array<codegen::Source, 1>{})));
}

TEST_F(OtherMachines, SayWhyADriverOrAContextFails) {
  constexpr int kDriverMismatch = 803;
  EXPECT_IN_FRESH_PROCESS("^headrace: not using any GPU: cuInit failed with CUDA error 803\n$",
                          install({.init_result = kDriverMismatch});
                          expect_auto("cpu"));
  StandInMachine full = with({StandInMachine::gpu(80)});
  full.context_result = device::cuda::kErrorOutOfMemory;
  EXPECT_IN_FRESH_PROCESS("^headrace: not using the GPU cuda:0: cuDevicePrimaryCtxRetain[^\n]*\n$",
                          install(full);
                          expect_auto("cpu"));
}

TEST_F(OtherMachines, AreSilentWithoutACard) {
  for (const int result : {0, device::cuda::kErrorNoDevice, device::cuda::kErrorStubLibrary}) {
    EXPECT_IN_FRESH_PROCESS("^$", install({.init_result = result}); expect_auto("cpu"));
  }
}

TEST_F(OtherMachines, KeepLoopsOutOfPartsUnderAWatchdog) {
  const auto check = [] {
    std::vector gpus(2, StandInMachine::gpu(80));
    gpus[1][device::cuda::kDeviceHasWatchdog] = 1;
    install(with(gpus));
    const auto graph = std::make_shared<const graph::Graph>(internals(heat_pipeline()).finish());
    execute::Call call(*graph);
    call.bind_shapes({{"temp", {512, 512}}, {"power", {512, 512}}}, {{"steps", 100}});
    const plan::Machine& free = internals(Device::cuda(0))->machine();
    const plan::Machine& watched = internals(Device::cuda(1))->machine();
    const plan::Plan apart = default_plan(*graph, call.sizes, watched);
    EXPECT_TRUE(apart.parts.empty());
    EXPECT_EQ(pipelined(*graph, apart, watched, {}), apart) << "what the tuner tries";
    const plan::Plan given = pipelined(*graph, apart, free, {});
    EXPECT_EQ(execute::Prepared(graph, given, call.sizes, free, false).parts.size(), 1U);
    const execute::Prepared cut(graph, given, call.sizes, watched, false);
    EXPECT_TRUE(cut.parts.empty());
    EXPECT_EQ(cut.schedule.loops.at(0).part, graph::kNone);
  };
  EXPECT_IN_FRESH_PROCESS("^$", check());
}

}  // namespace
}  // namespace headrace::test

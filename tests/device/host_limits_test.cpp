#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <fstream>

#include <headrace/device.hpp>
#include <headrace/threads.hpp>

#include "device/backend.hpp"
#include "device/cgroup.hpp"
#include "device/fresh_process.hpp"
#include "device/parallel.hpp"
#include "device/system.hpp"
#include "support/throws.hpp"

namespace headrace::test {
namespace {

class Cgroups : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_.path() / name).parent_path());
    std::ofstream(root_.path() / name) << text << '\n';
  }
  device::CgroupLimits limits() const { return device::read_cgroup_limits(root_.path()); }

 private:
  device::TemporaryDirectory root_;
};

TEST_F(Cgroups, OfVersion2GiveTheTightestAncestor) {
  EXPECT_EQ(limits().cpus, std::nullopt);
  write("proc/self/cgroup", "0::/jobs/a:b/step");
  write("proc/self/mountinfo",
        "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 20 0:26 / /my\\040groups rw shared:4 master:1 - cgroup2 cgroup2 rw");
  write("my groups/jobs/a:b/step/cpu.max", "max 100000");
  write("my groups/jobs/a:b/step/memory.max", "max");
  EXPECT_EQ(limits().cpus, std::nullopt);
  EXPECT_EQ(limits().memory_bytes, std::nullopt);
  write("my groups/jobs/a:b/cpu.max", "800000 100000");
  write("my groups/jobs/cpu.max", "125000 50000");
  write("my groups/jobs/a:b/memory.max", "5000000000");
  write("my groups/memory.max", "6000000000");
  write("my groups/other/cpu.max", "1000 100000");
  EXPECT_EQ(limits().cpus, 3U);
  EXPECT_EQ(limits().memory_bytes, 5000000000U);
}

TEST_F(Cgroups, OfVersion1AreFoundWhereAContainerMountsThem) {
  write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/x/inner\n3:memory:/docker/x\n0::/");
  write("proc/self/mountinfo",
        "31 20 0:27 / /sys/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 20 0:28 /docker/x /sys/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 20 0:29 /docker/x /sys/memory rw - cgroup cgroup rw,memory\n"
        "34 20 0:29 /docker/y /sys/foreign rw - cgroup cgroup rw,memory");
  write("sys/cpu/cpu.cfs_quota_us", "-1");
  write("sys/cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(limits().cpus, std::nullopt);
  write("sys/cpu/inner/cpu.cfs_quota_us", "20000");
  write("sys/cpu/inner/cpu.cfs_period_us", "100000");
  EXPECT_EQ(limits().cpus, 1U);
  write("sys/foreign/memory.limit_in_bytes", "1");
  write("sys/memory/memory.limit_in_bytes", "8192");
  EXPECT_EQ(limits().memory_bytes, 8192U);
  write("sys/memory/memory.stat", "cache 7\nhierarchical_memory_limit 4096\ntotal_rss 9");
  EXPECT_EQ(limits().memory_bytes, 4096U);
}

int threads_within_a_run() {
  std::atomic<int> threads = 0;
  device::parallel_ranges(
      100, [&](std::int64_t, std::int64_t) { threads = tbb::this_task_arena::max_concurrency(); });
  return threads;
}

TEST(ThreadCount, BindsOurWorkAndNotTheApplications) {
  const int before = thread_count();
  const int cpus = tbb::info::default_concurrency();
  set_thread_count(1);
  EXPECT_EQ(threads_within_a_run(), 1);
  EXPECT_EQ(internals(Device::cpu())->machine().cores, 1);
  EXPECT_NE(system_info().find("\"threads\": 1,"), std::string::npos);
  EXPECT_EQ(tbb::this_task_arena::max_concurrency(), cpus);
  EXPECT_EQ(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism),
            static_cast<std::size_t>(cpus));

  set_thread_count(1 << 30);
  EXPECT_EQ(threads_within_a_run(), cpus);
  EXPECT_EQ(internals(Device::cpu())->machine().cores, cpus);
  EXPECT_EQ(tbb::task_arena(1).execute(threads_within_a_run), 1);
  EXPECT_ERROR("the thread count is -1", set_thread_count(-1));
  set_thread_count(0);
  EXPECT_EQ(thread_count(), before);
}

TEST(ThreadCount, FollowsTheEnvironment) {
  const auto check = [] {
    for (const std::string text : {"0", "-1", "two", "2 ", "1.5", "99999999999999999999"}) {
      ::setenv("HEADRACE_THREADS", text.c_str(), 1);
      EXPECT_ERROR("HEADRACE_THREADS is '" + text + "'", thread_count());
    }
    ::setenv("HEADRACE_THREADS", "1", 1);
    EXPECT_EQ(threads_within_a_run(), 1);
  };
  EXPECT_IN_FRESH_PROCESS("^$", check());
}

}  // namespace
}  // namespace headrace::test

#include <grp.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "device/cancellation.hpp"
#include "device/cpu/cpu_backend.hpp"
#include "device/cpu/host_compiler.hpp"
#include "device/digest.hpp"
#include "device/disk_cache.hpp"
#include "device/kernels.hpp"
#include "device/permissions.hpp"
#include "device/system.hpp"

namespace headrace::test {
namespace {

namespace fs = std::filesystem;
using device::DiskCache;

DiskCache::Key key_of(int number) {
  const std::string text = std::to_string(number);
  return {device::digest(std::array<std::string_view, 1>{text}), device::digest({})};
}

std::vector<fs::path> files_in(const fs::path& directory) {
  return {fs::directory_iterator(directory), fs::directory_iterator()};
}

pid_t start_child(const auto& body) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(body());
  return child;
}

int status_of(pid_t child) {
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    set("HEADRACE_CACHE_DIR", directory);
    set("HEADRACE_CACHE_SIZE", "");
  }
  void TearDown() override {
    for (; !saved_.empty(); saved_.pop_back()) {
      const auto& [name, value] = saved_.back();
      value.empty() ? ::unsetenv(name) : ::setenv(name, value.c_str(), 1);
    }
  }
  void set(const char* name, const std::string& value) {
    saved_.emplace_back(name, device::environment(name));
    ::setenv(name, value.c_str(), 1);
  }

  // A compiler that counts its compiles.
  void install_counting_compiler(const std::string& remark = "") {
    const fs::path script = root.path() / "counting c++";
    std::ofstream(script) << "#!/bin/sh\n#" << remark
                          << "\n[ $1 = -v ] || echo >> \"$0.starts\"\nexec '" << real_compiler_
                          << "' $WRAPPERS_FLAGS \"$@\"\n";
    fs::permissions(script, fs::perms::owner_all);
    std::ofstream(script.string() + ".starts", std::ios::app).flush();
    set("HEADRACE_CXX", script);
  }
  std::uintmax_t starts() const { return fs::file_size(root.path() / "counting c++.starts"); }

  // With nothing in memory, as in a new process.
  static unsigned run_afresh(const codegen::Source& source) {
    return run_once(Device(device::cpu::make_backend()), source, {}, 1).at(0);
  }

  const device::TemporaryDirectory root;
  const fs::path directory = root.path() / "a" / "cache";
  const DiskCache disk{directory, 1 << 20};
  const codegen::Source seven = cpu_source("data[0] = 7;");

 private:
  std::vector<std::pair<const char*, std::string>> saved_;
  std::string real_compiler_ = device::cpu::find_host_compiler().value_or("");
};

TEST_F(Cache, IsPrivate) {
  disk.store(key_of(1), "code");
  EXPECT_EQ(disk.find(key_of(1)), "code");
  EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
  fs::permissions(directory, fs::perms::owner_all | fs::perms::others_write);
  testing::internal::CaptureStderr();
  EXPECT_EQ(disk.find(key_of(1)), std::nullopt);
  disk.store(key_of(2), "code");
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "headrace: the kernel cache " + directory.string() +
                " is off, so every process compiles again: other users can write to it\n");
  EXPECT_EQ(files_in(directory).size(), 1U);
}

TEST_F(Cache, MayBeOpenToTheUsersOwnGroupAlone) {
  const passwd* user = ::getpwuid(::geteuid());
  const group* own = user != nullptr ? ::getgrgid(user->pw_gid) : nullptr;
  if (own == nullptr || std::string(own->gr_name) != user->pw_name || own->gr_mem[0] != nullptr)
    GTEST_SKIP() << "the user has no private group";
  disk.store(key_of(1), "code");
  for (const fs::path& path : {directory, files_in(directory).at(0)})
    fs::permissions(path, fs::perms::group_all, fs::perm_options::add);
  EXPECT_EQ(disk.find(key_of(1)), "code");

  struct stat status {};
  ::stat(directory.c_str(), &status);
  ++status.st_gid;
  EXPECT_EQ(device::why_not_private(directory, status),
            "its group can write to it, and is not the user's own");
}

TEST_F(Cache, RefusesAnotherUsersDirectory) {
  disk.store(key_of(1), "code");
  if (::chown(directory.c_str(), ::geteuid() + 1, -1) != 0) GTEST_SKIP() << "needs root";
  EXPECT_EQ(disk.prepare(), "it belongs to another user");
  EXPECT_EQ(disk.find(key_of(1)), std::nullopt);
}

TEST_F(Cache, TreatsAnyDamageAsAMiss) {
  disk.store(key_of(1), "code");
  const fs::path entry = files_in(directory).at(0);
  std::string intact;
  std::getline(std::ifstream(entry), intact, '\0');
  for (std::size_t at = 0; at < intact.size(); ++at) {
    std::string flipped = intact;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, intact.substr(0, at), intact + flipped[at]}) {
      std::ofstream(entry) << damaged;
      ASSERT_EQ(disk.find(key_of(1)), std::nullopt) << damaged;
    }
  }
  disk.store(key_of(1), "code");
  EXPECT_EQ(disk.find(key_of(1)), "code");
  fs::rename(entry, directory / (key_of(2).request + "-" + key_of(2).compiler + ".kernel"));
  EXPECT_EQ(disk.find(key_of(2)), std::nullopt);
}

TEST_F(Cache, EvictsTheLeastRecentlyUsedAndNothingOfTheUsers) {
  const DiskCache small(directory, 3500);
  const std::string binary(1000, 'x');
  for (int i = 0; i < 3; ++i) small.store(key_of(i), binary);
  std::ofstream(directory / "notes.kernel") << binary << binary;
  small.find(key_of(0));
  small.store(key_of(3), binary);
  small.store(key_of(4), std::string(3500, 'x'));
  for (int i = 0; i < 5; ++i) EXPECT_EQ(small.find(key_of(i)).has_value(), i != 1 && i != 4) << i;
  EXPECT_EQ(small.usage().entries, 3U);
  EXPECT_LE(small.usage().bytes, 3500U);
  EXPECT_TRUE(fs::exists(directory / "notes.kernel"));
}

TEST_F(Cache, ConcurrentProcessesSeeWholeEntriesOrNone) {
  const DiskCache small(directory, 250'000);
  const auto churn = [&] {
    int hits = 0;
    for (int i = 0; i < 60; ++i) {
      const std::string binary(50'000, static_cast<char>(i % 6));
      small.store(key_of(i % 6), binary);
      const auto found = small.find(key_of(i % 6));
      if (found && *found != binary) return 1;
      hits += found ? 1 : 0;
    }
    return hits > 0 ? 0 : 2;
  };
  for (const pid_t child : {start_child(churn), start_child(churn), start_child(churn)}) {
    EXPECT_EQ(status_of(child), 0);
  }
  EXPECT_LE(small.usage().bytes, 250'000U);
  EXPECT_EQ(files_in(directory).size(), small.usage().entries);
}

TEST_F(Cache, KeepsNothingOfAKilledWriter) {
  const int status = status_of(start_child([&] {
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    const rlimit limit{1000, 1000};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    disk.store(key_of(1), std::string(5000, 'x'));
    return 0;
  }));
  ASSERT_EQ(WTERMSIG(status), SIGKILL);
  EXPECT_TRUE(files_in(directory).empty());
  EXPECT_EQ(disk.find(key_of(1)), std::nullopt);
  disk.store(key_of(1), "code");
  EXPECT_EQ(disk.find(key_of(1)), "code");
}

TEST_F(Cache, FollowsTheEnvironment) {
  set("XDG_CACHE_HOME", "/xdg");
  set("HOME", root.path());
  EXPECT_EQ(DiskCache::from_environment().directory(), directory);
  set("HEADRACE_CACHE_DIR", "");
  EXPECT_EQ(DiskCache::from_environment().directory(), "/xdg/headrace");
  set("XDG_CACHE_HOME", "relative");
  EXPECT_EQ(DiskCache::from_environment().directory(), root.path() / ".cache/headrace");
  set("HEADRACE_CACHE_SIZE", "3MB");
  EXPECT_EQ(DiskCache::from_environment().limit(), 3U << 20);
  for (const std::string size : {"-1", "MB", "1.5GB", "2 apples", "99999999999GB"}) {
    set("HEADRACE_CACHE_SIZE", size);
    EXPECT_TRUE(throws("HEADRACE_CACHE_SIZE is '" + size, DiskCache::from_environment));
  }
}

TEST_F(Cache, KernelsRunWithoutAUsableDirectory) {
  std::ofstream(root.path() / "a") << "a file, so nothing can be made under it";
  EXPECT_EQ(disk.prepare(), "it cannot be made: Not a directory");
  EXPECT_EQ(run_afresh(seven), 7U);
  set("HEADRACE_CACHE_DIR", "");
  set("XDG_CACHE_HOME", "");
  set("HOME", root.path() / "missing");
  EXPECT_EQ(run_afresh(seven), 7U);
  EXPECT_FALSE(fs::exists(root.path() / "missing"));
}

TEST_F(Cache, AWarmRunStartsNoCompilerUntilTheCompilerChanges) {
  install_counting_compiler();
  const Statistics before = statistics();
  EXPECT_EQ(run_afresh(seven) + run_afresh(seven), 14U);
  EXPECT_EQ(starts(), 1U);
  EXPECT_EQ(statistics().kernels_compiled - before.kernels_compiled, 1);
  EXPECT_EQ(statistics().kernels_from_cache - before.kernels_from_cache, 1);
  install_counting_compiler("a new release");
  EXPECT_EQ(run_afresh(seven), 7U);
  EXPECT_EQ(starts(), 2U);
}

TEST_F(Cache, FollowsWhatAWrapperCalls) {
  install_counting_compiler();
  const codegen::Source source = cpu_source("data[0] = VALUE;");
  for (const unsigned value : {1, 2, 1}) {
    set("WRAPPERS_FLAGS", "-DVALUE=" + std::to_string(value));
    EXPECT_EQ(run_afresh(source), value);
  }
  EXPECT_EQ(starts(), 2U);
}

TEST_F(Cache, ServesWithoutACompilerAndSaysWhenItCannot) {
  EXPECT_EQ(run_afresh(seven), 7U);
  set("HEADRACE_CXX", "");
  set("PATH", root.path());
  EXPECT_EQ(run_afresh(seven), 7U);
  EXPECT_TRUE(throws("no c++, g++ or clang++", [] { run_afresh(cpu_source("")); }));
  set("HEADRACE_CXX", "absent++");
  EXPECT_TRUE(throws("HEADRACE_CXX is 'absent++'", [] { run_afresh(cpu_source("")); }));
}

TEST_F(Cache, KeysOnEveryPartOfASource) {
  codegen::Source base = cpu_source("data[0] = kValue;");
  base.text.insert(0, "#include \"../../common/value.hpp\"\n");
  base.headers.push_back({"../../common/value.hpp", "constexpr int kValue = 1;"});
  std::vector<codegen::Source> sources(6, base);
  sources[2].headers[0].text = "constexpr int kValue = 2;";
  sources[3].prelude.push_back({"cmath", ""});
  sources[4].exact = true;
  sources[5].text += "\n";
  const Device cpu(device::cpu::make_backend());
  const auto kernels = internals(cpu)->compile(sources);
  EXPECT_EQ(kernels[0], kernels[1]);
  EXPECT_EQ(disk.usage().entries, 5U);
  EXPECT_EQ(run_once(cpu, sources[0], {}, 1).at(0), 1U);
  EXPECT_EQ(run_once(cpu, sources[2], {}, 1).at(0), 2U);
}

TEST_F(Cache, ConcurrentRequestsCompileOnceAndFailuresAreNotKept) {
  install_counting_compiler();
  const Device cpu(device::cpu::make_backend());
  std::array<std::shared_ptr<const device::Kernel>, 4> kernels;
  {
    std::array<std::jthread, 4> threads;
    for (std::size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] { kernels[i] = compile_one(cpu, seven); });
    }
  }
  for (const auto& kernel : kernels) EXPECT_EQ(kernel, compile_one(cpu, seven));
  EXPECT_EQ(starts(), 1U);
  EXPECT_THROW(compile_one(cpu, cpu_source("?")), CompileError);
  EXPECT_THROW(compile_one(cpu, cpu_source("?")), CompileError);
  EXPECT_EQ(starts(), 3U);
}

TEST_F(Cache, ACancelledCompileIsNeitherStartedNorKept) {
  install_counting_compiler();
  const Device cpu(device::cpu::make_backend());
  std::stop_source cancellation;
  cancellation.request_stop();
  {
    const device::CancellationScope scope(cancellation.get_token());
    EXPECT_THROW(compile_one(cpu, seven), device::Cancelled);
  }
  EXPECT_EQ(starts(), 0U);
  EXPECT_NE(compile_one(cpu, seven), nullptr);
}

TEST_F(Cache, CancellingEndsACompilerUnderWayAndItsChildren) {
  const fs::path script = root.path() / "endless c++";
  const std::string pipe = script.string() + ".pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), S_IRWXU), 0);
  std::ofstream(script) << "#!/bin/sh\nsleep 1000 >\"$0.pipe\" &\nwait\n";
  fs::permissions(script, fs::perms::owner_all);
  set("HEADRACE_CXX", script);
  std::stop_source cancellation;
  // The pipe opens when the child has started, and ends when the child does.
  const std::jthread canceller([&] {
    std::ifstream from_child(pipe);
    cancellation.request_stop();
    EXPECT_EQ(from_child.get(), EOF);
  });
  const device::CancellationScope scope(cancellation.get_token());
  EXPECT_THROW(device::cpu::HostCompiler({}).compile(seven), device::Cancelled);
}

}  // namespace
}  // namespace headrace::test

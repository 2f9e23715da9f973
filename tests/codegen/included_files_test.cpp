#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "device/cpu/host_compiler.hpp"
#include "device/kernel_cache.hpp"
#include "device/process.hpp"
#include "device/system.hpp"

namespace headrace::test {
namespace {

class IncludedFiles : public testing::Test {
 protected:
  void TearDown() override { ::setenv("CPATH", saved_path_.c_str(), 1); }

  std::string path(const std::string& name) const { return root_.path() / name; }
  void search(const std::string& first, const std::string& second) const {
    ::setenv("CPATH", (path(first) + ':' + path(second)).c_str(), 1);
  }
  void write(const std::string& name, int value) const {
    device::write_source_file(path(name), fmt::format("#define VALUE {}\n", value));
  }

  /// `VALUE` after these lines, as a new process finds it; negative if that took no compile.
  int value_after(const std::string& lines) const {
    const codegen::Source source{
        "#include \"lines.hpp\"\nextern \"C\" int headrace_kernel() { return VALUE; }",
        {{"lines.hpp", lines}},
        {}};
    const device::Binary binary = device::find_or_compile(
        device::cpu::HostCompiler({"-nodefaultlibs"}), {path("cache"), 1 << 20}, source);
    const int value = reinterpret_cast<int (*)()>(device::cpu::load_entry_point(binary.bytes))();
    return binary.from_disk ? -value : value;
  }

 private:
  const device::TemporaryDirectory root_;
  const std::string saved_path_ = device::environment("CPATH");
};

TEST_F(IncludedFiles, AreFollowedThroughEditsAndShadows) {
  const std::string lines = "#define NAME <deep/value.hpp>\n#include NAME";
  search("first", "my $econd #");
  write("my $econd #/deep/value.hpp", 1);
  EXPECT_EQ(value_after(lines), 1);
  write("my $econd #/deep/value.hpp", 1);
  EXPECT_EQ(value_after(lines), -1);
  write("my $econd #/deep/value.hpp", 2);
  EXPECT_EQ(value_after(lines), 2);
  write("first/other.hpp", 0);
  EXPECT_EQ(std::abs(value_after(lines)), 2);
  write("first/deep/value.hpp", 3);
  EXPECT_EQ(value_after(lines), 3);
  search("my $econd #", "first");
  EXPECT_EQ(value_after(lines), 2);
}

TEST_F(IncludedFiles, AreKnownByAnAbsolutePath) {
  for (const int value : {1, 2}) {
    write("value.hpp", value);
    EXPECT_EQ(value_after(fmt::format("#include \"{}\"", path("value.hpp"))), value);
  }
}

TEST_F(IncludedFiles, IncludeOneThatWasOnlyAskedFor) {
  const std::string lines =
      "#define VALUE (1 + HAS)\n#if __has_include(<new.hpp>)\n#define HAS 1\n"
      "#else\n#define HAS 0\n#endif";
  write("first/other.hpp", 0);
  search("first", "first");
  EXPECT_EQ(value_after(lines), 1);
  write("first/new.hpp", 0);
  EXPECT_EQ(value_after(lines), 2);
}

}  // namespace
}  // namespace headrace::test

#include "tune/store.hpp"

#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "device/digest.hpp"
#include "device/system.hpp"
#include "execute/heat.hpp"
#include "stored_tunings.hpp"
#include "tune/bundle.hpp"
#include "tune/identity.hpp"

namespace headrace::test {
namespace {

class PlanStore : public testing::Test {
 protected:
  tuning::StoreKey key_at(const Shape& shape, const Options& options = {}) const {
    execute::Call call(graph);
    call.bind_shapes({{"temp", shape}, {"power", shape}}, {});
    return tuning::store_key(graph, call.sizes, *internals(Device::cpu()), options);
  }
  static plan::Plan numbered(int number) {
    return {plan::Target::cpu, {{{"Diffuse"}, {.tile = {number, 64}}}}};
  }
  std::optional<plan::Plan> find(const tuning::StoreKey& wanted) const {
    return store.find(wanted, graph, internals(Device::cpu())->machine());
  }

  static std::string said_by(const std::function<void()>& action) {
    testing::internal::CaptureStderr();
    action();
    return testing::internal::GetCapturedStderr();
  }
  /// There is no plan, and two looks bring one line that has `cause` and `path`.
  void expect_note(const std::string& cause, const std::string& path) const {
    const std::string said = said_by([&] { EXPECT_FALSE(find(key) || find(key)); });
    EXPECT_EQ(std::ranges::count(said, '\n'), 1) << said;
    EXPECT_NE(said.find(cause), std::string::npos) << said;
    EXPECT_NE(said.find(path), std::string::npos) << said;
  }

  const Program program = compile(heat_pipeline(), Device::cpu());
  const graph::Graph& graph = internals(program).graph();
  const device::TemporaryDirectory folder;
  const tuning::Store store{folder.path() / "new" / "plans"};
  const tuning::StoreKey key = key_at({1080, 1920});
};

TEST_F(PlanStore, ServesSimilarSizesWithTheSameOptions) {
  store.put({key, numbered(1)});
  EXPECT_EQ(find(key_at({1000, 2000})), numbered(1));
  EXPECT_EQ(find(key_at({540, 960})), std::nullopt);
  EXPECT_EQ(find(key_at({8, 1080, 1920})), std::nullopt);
  EXPECT_EQ(find(key_at({1080, 1920}, {.exact = true})), std::nullopt);
  EXPECT_EQ(find(key_at({1080, 1920}, {.memory_limit = 1 << 30})), std::nullopt);
}

TEST_F(PlanStore, KnowsAPipelineByItsStructureAndNotItsValues) {
  const auto digest = [](float rate, int radius) {
    Pipeline p;
    const auto x = p.input<float, 2>("x");
    p.output("y", p.stage(sample::Diffuse{rate}, around(x, radius, Edge::clamp), at(x)));
    return tuning::pipeline_digest(internals(compile(p, Device::cpu())).graph());
  };
  EXPECT_EQ(digest(0.1F, 1), digest(0.2F, 1));
  EXPECT_NE(digest(0.1F, 1), digest(0.1F, 2));
}

TEST_F(PlanStore, LosesNothingToConcurrentTuners) {
  constexpr int kTuners = 8;
  std::vector<std::jthread> tuners;
  for (int number = 1; number <= kTuners; ++number) {
    tuners.emplace_back([&, number] {
      store.offer({key, numbered(number), 1.0 + number % 5}, std::nullopt);
      store.offer({key_at({1 << number, 8}), numbered(number), 1}, std::nullopt);
      EXPECT_TRUE(find(key));
    });
  }
  tuners.clear();
  EXPECT_EQ(find(key), numbered(4));
  for (int number = 1; number <= kTuners; ++number)
    EXPECT_EQ(find(key_at({1 << number, 8})), numbered(number));

  store.offer({key, numbered(9), 1.1}, numbered(4));
  EXPECT_EQ(find(key), numbered(9)) << "it beat the stored plan side by side";
}

TEST_F(PlanStore, NamesADamagedOrForeignEntryAndReplacesIt) {
  store.prepare();
  const std::string good = to_json(tuning::StoreEntry{key, numbered(1)});
  const auto with = [&](const std::string& part, const std::string& other) {
    return std::string(good).replace(good.find(part), part.size(), other);
  };
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "not JSON"},
           {good.substr(0, good.size() / 2), "not JSON"},
           {to_json(numbered(1)), "does not say what it was tuned for"},
           {with("\"version\":1", "\"version\":2"), "store version 2"},
           {with(key.pipeline, "0"), "another pipeline"},
           {with(key.device, "Abacus"), "the device 'Abacus'"},
           {with("Diffuse", "Blur"), "no stage 'Blur'"}}) {
    std::ofstream(store.path_of(key)) << text;
    expect_note(cause, store.path_of(key));
    store.offer({key, numbered(2), 1}, std::nullopt);
    EXPECT_EQ(find(key), numbered(2));
  }
}

TEST_F(PlanStore, CostsANoteIfItCannotBeRead) {
  EXPECT_EQ(said_by([&] { EXPECT_FALSE(find(key)); }), "") << "it is not made yet";
  std::filesystem::create_directory_symlink("new", folder.path() / "new");
  expect_note("is off: Too many levels of symbolic links", store.directory());
}

TEST_F(PlanStore, CostsANoteAndKeepsItsEntriesIfItIsFull) {
  store.put({key, numbered(1)});
  const auto files = [&] {
    return std::distance(std::filesystem::directory_iterator(store.directory()), {});
  };
  const auto before = files();
  const std::string said = said_by([&] {
    // Room for the note, but not for an entry.
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    rlimit limit{};
    ::getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit tight{1000, limit.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &tight);
    plan::Plan large = numbered(2);
    large.groups[0].stages = {std::string(2000, 'x')};
    store.offer({key, large, 2}, std::nullopt);
    ::setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, handler);
  });
  EXPECT_NE(said.find("File too large"), std::string::npos) << said;
  EXPECT_EQ(find(key), numbered(1));
  EXPECT_EQ(files(), before);
}

TEST_F(PlanStore, ReadsVersion1) {
  const tuning::StoreEntry entry = tuning::entry_from_json(kVersion1Entry);
  EXPECT_EQ(entry.key.device, "NVIDIA H200, 132 cores");
  EXPECT_EQ(entry.speedup, 1.25);
  EXPECT_EQ(entry.plan.groups.at(0).config.depth, 64);
  EXPECT_EQ(internals(Plan::from_json(kVersion1Entry)), entry.plan);

  const tuning::Bundle bundle = tuning::bundle_from_bytes(kVersion1Bundle);
  EXPECT_EQ(bundle.device, "NVIDIA H200");
  EXPECT_EQ(bundle.plan, entry.plan);
  EXPECT_EQ(bundle.kernels.at(0).bytes, "\0\xff code"sv);
}

TEST_F(PlanStore, RefusesADamagedOrForeignBundle) {
  tuning::Bundle good = tuning::bundle_for(graph, *internals(Device::cpu()), false);
  good.plan = numbered(3);
  const auto open = [&](const std::string& bytes, bool exact = false) {
    return compile(heat_pipeline(), Device::cpu(), {.exact = exact, .bundle = bytes});
  };
  const auto with = [&](std::string tuning::Bundle::*member) {
    tuning::Bundle other = good;
    other.*member = "other";
    return to_bytes(other);
  };
  const std::string bytes = to_bytes(good);
  EXPECT_EQ(internals(*internals(open(bytes)).options().plan), good.plan);
  EXPECT_ERROR("without the option exact", open(bytes, true));
  EXPECT_ERROR("another pipeline", open(with(&tuning::Bundle::pipeline)));
  EXPECT_ERROR("made for 'other'", open(with(&tuning::Bundle::device)));
  EXPECT_EQ(internals(*internals(open(with(&tuning::Bundle::release))).options().plan), good.plan);
  EXPECT_ERROR("no Headrace bundle", open(to_json(good.plan)));
  EXPECT_ERROR("format version", open("headrace bundle 2\n"));
  for (std::size_t at = 18; at < bytes.size(); at += 7) {
    EXPECT_ERROR("damaged", open(bytes.substr(0, at)));
    EXPECT_ERROR("damaged", open(std::string(bytes).replace(at, 1, 1, ~bytes[at])));
  }
}

TEST_F(PlanStore, RefusesWhatIsOversized) {
  const std::string nested(1 << 20, '\x81');
  const std::string digest = device::digest(std::array<std::string_view, 1>{nested});
  EXPECT_ERROR("does not hold a plan",
               tuning::bundle_from_bytes("headrace bundle 1\n" + digest + nested));

  store.put({key, numbered(3)});
  std::filesystem::resize_file(store.path_of(key), std::uintmax_t{1} << 32U);
  expect_note("it is over the limit of 16 MiB", store.path_of(key));
}

}  // namespace
}  // namespace headrace::test

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "distribute/teams.hpp"
#include "support/throws.hpp"

namespace teams {
namespace {

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

class Files : public testing::Test {
 protected:
  Files() {
    int id = getpid();
    MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
    folder_ = testing::TempDir() + "headrace-ranks-" + std::to_string(id) + "/";
    on_first_rank([&] { std::filesystem::create_directory(folder_); });
    std::iota(whole.begin(), whole.end(), 100);
  }
  ~Files() override {
    world().together([] {});
    on_first_rank([&] { std::filesystem::remove_all(folder_); });
  }

  static void on_first_rank(const std::function<void()>& work) {
    world().together([&] {
      if (world().rank() == 0) work();
    });
  }
  std::string path(const std::string& name) const { return folder_ + name; }

  /// Of the job that the stored sample belongs to.
  hr::mpi::Checkpoint checkpoint(const hr::mpi::Ranks& ranks, const std::string& file,
                                 const std::string& job = "a sample\njob") const {
    const auto block = block_of(ranks, whole, grid);
    return {ranks, file, job, {share(ranks, "start", block, grid)}};
  }
  std::optional<std::int64_t> restore(const hr::mpi::Ranks& ranks, const std::string& file) const {
    std::vector<std::int16_t> block(ranks.block_of(grid).shape.elements());
    double time = 0;
    const auto step =
        checkpoint(ranks, file)
            .restore({share(ranks, "grid", block, grid), {"time", hr::view(&time, {})}});
    if (step) {
      EXPECT_EQ(block, block_of(ranks, whole, grid));
      EXPECT_EQ(time, 0.25);
    }
    return step;
  }
  void save(const hr::mpi::Ranks& ranks, const std::string& file) const {
    const auto block = block_of(ranks, whole, grid);
    const double time = 0.25;
    checkpoint(ranks, file)
        .save(1234, {share(ranks, "grid", block, grid), {"time", hr::view(&time, {})}});
  }

  const hr::Shape grid{5, 7};
  std::vector<std::int16_t> whole = std::vector<std::int16_t>(35);
  /// Users have saved checkpoints like this one. Never edit it: a new version gets a new file.
  const std::string sample = HEADRACE_SAMPLES "/version1.checkpoint";

 private:
  std::string folder_;
};

TEST_F(Files, HoldAnArrayInCOrderWhateverTheSplit) {
  for (const auto& [ranks, name] : all()) {
    const std::string file = path(name);
    const auto block = block_of(ranks, whole, grid);
    write_array(ranks, file, "head", share(ranks, "x", block, grid));
    EXPECT_EQ(contents_of(file), "head" + std::string(reinterpret_cast<char*>(whole.data()), 70));
    std::vector<std::int16_t> again(block.size());
    read_array(ranks, file, 4, share(ranks, "x", again, grid));
    EXPECT_EQ(again, block);
    EXPECT_ERROR("the file is truncated",
                 read_array(ranks, file, 5, share(ranks, "x", again, grid)));
    world().together([] {});
  }
}

TEST_F(Files, ThatCannotBeUsedAreNamedWithTheCause) {
  const hr::mpi::Share all_of_it{"x", hr::view(whole, grid)};
  EXPECT_ERROR("none: cannot open: No such file", read_array(world(), path("none"), 0, all_of_it));
  EXPECT_ERROR("x: cannot write: No such file",
               write_array(world(), path("none/x"), "", all_of_it));
  EXPECT_ERROR("not a regular file", write_array(world(), path(""), "", all_of_it));
  EXPECT_ERROR("must be dense",
               write_array(world(), path("x"), "", {"x", hr::view(whole.data(), {3}, {4})}));
  EXPECT_TRUE(std::filesystem::is_empty(path("")));
}

TEST_F(Files, ACheckpointIsTheSameFromEverySplitAndOpensInAny) {
  for (const auto& [ranks, name] : all()) {
    save(ranks, path(name));
    EXPECT_EQ(contents_of(path(name)), contents_of(sample)) << name;
    EXPECT_EQ(restore(ranks, sample), 1234) << name;
    world().together([] {});
  }
  EXPECT_EQ(restore(world(), path("none")), std::nullopt);
}

TEST_F(Files, TwoJobsCannotShareACheckpoint) {
  const std::string file = path("state");
  const hr::mpi::Shares state{{"x", hr::view(whole, grid)}};
  {
    const hr::mpi::Checkpoint first = checkpoint(world(), file);
    first.claim();
    EXPECT_ERROR("another job that is running", checkpoint(world(), file).save(2, state));
    first.save(1, state);
    EXPECT_ERROR("another job that is running", checkpoint(world(), path("./state")).claim());
    EXPECT_EQ(checkpoint(world(), file).restore(state), 1);
  }
  EXPECT_ERROR("another job's: it has 'job a sample",
               checkpoint(world(), file, "other").save(3, state));
  EXPECT_EQ(checkpoint(world(), file).restore(state), 1);
  checkpoint(world(), file).save(4, state);
  EXPECT_EQ(checkpoint(world(), file).restore(state), 4);
  EXPECT_FALSE(std::filesystem::exists(path(".state.lock")));
}

TEST_F(Files, ADamagedOrForeignCheckpointIsRefused) {
  const std::string good = contents_of(sample);
  const auto replaced = [&](const std::string& part, const std::string& by) {
    return std::string(good).replace(good.find(part), part.size(), by);
  };
  for (const auto& each : std::vector<std::pair<std::string, std::string>>{
           {"not a checkpoint", ""},
           {"has version 2; this Headrace reads 1", replaced("checkpoint 1", "checkpoint 2")},
           {"no valid step line", replaced("1234", "12x4")},
           {"do not have its checksum", replaced("1234", "1235")},
           {"do not have its checksum",
            replaced(std::string("e\0f\0", 4), std::string("f\0e\0", 4))},
           {"bytes instead of", good.substr(0, good.size() - 1)},
           {"it has 'job a simple", replaced("sample", "simple")},
           {"it has 'array grid short (7, 5)'", replaced("(5, 7)", "(7, 5)")}}) {
    on_first_rank([&] { std::ofstream(path("bad"), std::ios::binary) << each.second; });
    EXPECT_ERROR(each.first, restore(world(), path("bad")));
  }
  ++whole.back();
  EXPECT_ERROR("another job's: it has 'inputs", restore(world(), sample));
}

}  // namespace
}  // namespace teams

// The module headrace-ranks.so.
#include <cstdlib>
#include <limits>

#include <headrace/mpi.hpp>

#include "ranks.hpp"

namespace cli {

namespace {

namespace hr = headrace;

hr::Shape shape_of(const io::Extents& extents) { return hr::Shape(std::span(extents)); }

hr::mpi::Shares shares_of(const hr::Bindings& bindings, const io::Extents& whole) {
  hr::mpi::Shares shares;
  for (const auto& [name, view] : bindings)
    shares.push_back({name, view, view.shape().size() > 0 ? shape_of(whole) : hr::Shape()});
  return shares;
}

template <class Byte>
hr::mpi::Share bytes_of(const io::Block& block, std::size_t element_bytes, Byte* data) {
  io::Extents shape = block.shape;
  shape.push_back(static_cast<std::int64_t>(element_bytes));
  return {"array", hr::view(data, shape_of(shape)), shape_of(block.whole)};
}

struct Session {
  Session() {
    // Without mpirun, Open MPI would start a daemon.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { MPI_Finalize(); }
};

class MpiRanks final : public Ranks {
  /// A rank that has failed meets the others here, from `agree_on_end`. `work` fails on all or
  /// none.
  template <class Work>
  auto collective(const Work& work) {
    try {
      ranks_.together([] {});
      return work();
    } catch (const std::exception& error) {
      agreed_failure_ = error.what();
      throw;
    }
  }

 public:
  int rank() const override { return ranks_.rank(); }
  int size() const override { return ranks_.size(); }

  io::Block block_of(const io::Extents& whole, int rank) const override {
    const auto [origin, shape] = ranks_.block_of(shape_of(whole), rank);
    return {whole, {origin.begin(), origin.end()}, {shape.begin(), shape.end()}};
  }

  std::vector<std::string> gather(std::string_view bytes) override {
    return collective([&] {
      const std::int64_t own = std::ssize(bytes);
      std::vector<std::int64_t> lengths(size());
      MPI_Allgather(&own, 1, MPI_INT64_T, lengths.data(), 1, MPI_INT64_T, MPI_COMM_WORLD);
      std::vector<int> counts;
      std::vector<int> places;
      std::string all;
      ranks_.together([&] {
        std::int64_t end = 0;
        for (const std::int64_t length : lengths) {
          places.push_back(static_cast<int>(end));
          counts.push_back(static_cast<int>(length));
          end += length;
        }
        if (end > std::numeric_limits<int>::max())
          throw hr::Error("ranks write an array of over 2 GiB as .npy only");
        all.resize(end);
      });
      MPI_Allgatherv(bytes.data(), counts[rank()], MPI_BYTE, all.data(), counts.data(),
                     places.data(), MPI_BYTE, MPI_COMM_WORLD);
      std::vector<std::string> by_rank;
      ranks_.together([&] {
        for (int other = 0; other < size(); ++other)
          by_rank.push_back(all.substr(places[other], counts[other]));
      });
      return by_rank;
    });
  }

  void read(const std::string& path, std::int64_t offset, const io::Block& block,
            std::size_t element_bytes, void* to) override {
    collective([&] {
      read_array(ranks_, path, offset, bytes_of(block, element_bytes, static_cast<char*>(to)));
    });
  }

  void write(const std::string& path, std::string_view header, const io::Block& block,
             std::size_t element_bytes, const void* from) override {
    collective([&] {
      write_array(ranks_, path, header,
                  bytes_of(block, element_bytes, static_cast<const char*>(from)));
    });
  }

  void split(const io::Extents& counts) override {
    collective([&] { ranks_ = hr::mpi::Ranks(MPI_COMM_WORLD, shape_of(counts)); });
  }

  hr::Device device(const std::string& name) override {
    return collective([&] { return ranks_.device(name); });
  }

  Run distribute(const hr::Program& program) override {
    return [this, shared = collective([&] { return hr::mpi::Program(ranks_, program); })](
               const io::Extents& whole, const hr::Bindings& inputs, const hr::Bindings& outputs,
               const hr::Arguments& arguments) {
      collective(
          [&] { shared.run(shares_of(inputs, whole), shares_of(outputs, whole), arguments); });
    };
  }

  Checkpoint checkpoint(const std::string& path, const std::string& job, const io::Extents& whole,
                        const hr::Bindings& inputs, const hr::Binding& state) override {
    const hr::mpi::Checkpoint file = collective(
        [&] { return hr::mpi::Checkpoint(ranks_, path, job, shares_of(inputs, whole)); });
    collective([&] { file.claim(); });
    const hr::mpi::Shares shares = shares_of({state}, whole);
    return {[=, this] { return collective([&] { return file.restore(shares); }); },
            [=, this](std::int64_t step) { collective([&] { file.save(step, shares); }); }};
  }

  std::optional<std::string> agree_on_end(const std::optional<std::string>& failure) override {
    if (agreed_failure_) return agreed_failure_;
    try {
      ranks_.together([&] {
        if (failure) throw hr::Error(*failure);
      });
      return std::nullopt;
    } catch (const hr::Error& error) {
      return error.what();
    }
  }

 private:
  Session session_;
  hr::mpi::Ranks ranks_{MPI_COMM_WORLD};
  std::optional<std::string> agreed_failure_;
};

}  // namespace

Ranks* headrace_join_ranks() { return new MpiRanks; }

}  // namespace cli

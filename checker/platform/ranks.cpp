#include "checker/platform/ranks.hpp"

#include <cstdlib>
#include <exception>
#include <numeric>
#include <string_view>

#include "model/support/files.hpp"

#ifdef RINGCHECK_WITH_MPI
#include <mpi.h>
#endif

namespace ringcheck {
namespace {

#ifdef RINGCHECK_WITH_MPI
/// No call's result is looked at: on any error, MPI's default handler ends the whole job.
class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours_);
    MPI_Comm_free(&machine);
  }
  ~MpiRanks() override {
    // The others may be waiting for this rank in an exchange, and so would never finalise.
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  [[nodiscard]] std::size_t rank() const override { return static_cast<std::size_t>(rank_); }
  [[nodiscard]] std::size_t size() const override { return static_cast<std::size_t>(size_); }
  [[nodiscard]] unsigned on_this_machine() const override {
    return static_cast<unsigned>(neighbours_);
  }

  // Workers pause at a few megabytes, so the counts stay far below what an int holds.
  [[nodiscard]] Words exchange(std::vector<Words> parcels) override {
    Words sent;
    std::vector<int> sent_counts;
    for (const Words& parcel : parcels) {
      sent.insert(sent.end(), parcel.begin(), parcel.end());
      sent_counts.push_back(static_cast<int>(parcel.size()));
    }
    std::vector<int> counts(size());
    MPI_Alltoall(sent_counts.data(), 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
    Words received(std::reduce(counts.begin(), counts.end(), std::size_t{0}));
    MPI_Alltoallv(sent.data(), sent_counts.data(), offsets(sent_counts).data(), MPI_UINT64_T,
                  received.data(), counts.data(), offsets(counts).data(), MPI_UINT64_T,
                  MPI_COMM_WORLD);
    return received;
  }

 private:
  static std::vector<int> offsets(const std::vector<int>& counts) {
    std::vector<int> starts(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    return starts;
  }

  int rank_ = 0;
  int size_ = 1;
  int neighbours_ = 1;
};
#endif

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  // Open MPI sets this for each process. Starting MPI without need would add 0.3 s to every run.
  const char* const launched = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (launched == nullptr || std::string_view{launched} == "1") return std::make_unique<Ranks>();
#ifdef RINGCHECK_WITH_MPI
  return std::make_unique<MpiRanks>();
#else
  throw InputError(
      "mpirun started several ranks, but this program was built without MPI; install "
      "libopenmpi-dev and build it again, or run it without mpirun");
#endif
}

}  // namespace ringcheck

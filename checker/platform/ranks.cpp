#include "checker/platform/ranks.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <numeric>
#include <string_view>

#include "model/support/errors.hpp"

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
    MPI_Allreduce(MPI_IN_PLACE, machine_cores_.data(), static_cast<int>(machine_cores_.size()),
                  MPI_UINT64_T, MPI_BOR, machine);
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
  [[nodiscard]] unsigned cores() const override {
    return std::clamp(usable_cores("/", machine_cores_) / on_this_machine(), 1U, usable_cores());
  }

  // Workers pause at a few megabytes, so the counts stay far below what an int holds.
  [[nodiscard]] Words exchange(std::vector<Words> outgoing) override {
    Words sent;
    std::vector<int> sent_counts;
    for (const Words& words : outgoing) {
      sent.insert(sent.end(), words.begin(), words.end());
      sent_counts.push_back(static_cast<int>(words.size()));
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
  CoreMask machine_cores_ = allowed_cores();  ///< Those that any rank on this machine may use.
};
#endif

/// A variable that a launcher sets for each process, and its value for one that runs alone.
struct LauncherVariable {
  const char* name;
  std::string_view alone;

  [[nodiscard]] bool shows_several() const {
    const char* const value = std::getenv(name);
    return value != nullptr && *value != '\0' && value != alone;
  }
};

constexpr LauncherVariable open_mpi{"OMPI_COMM_WORLD_SIZE", "1"};
constexpr std::array<LauncherVariable, 7> other_launchers{{
    {"PMI_SIZE", "1"},              // MPICH and Intel MPI
    {"MV2_COMM_WORLD_SIZE", "1"},   // MVAPICH
    {"SLURM_STEP_NUM_TASKS", "1"},  // srun; a batch script by itself does not have it
    // These give only the rank, so rank 0 cannot tell that it has company.
    {"PMIX_RANK", "0"},
    {"PMI_ID", "0"},
    {"PALS_RANKID", "0"},
    {"ALPS_APP_PE", "0"},
}};

[[noreturn]] void refuse_launch(const LauncherVariable& variable) {
#ifdef RINGCHECK_WITH_MPI
  const char* const remedy =
      "only Open MPI's launcher can share a search among them; use its mpirun";
#else
  const char* const remedy =
      "this program was built without MPI, so each would run the whole search; install "
      "libopenmpi-dev, build it again and use Open MPI's mpirun";
#endif
  throw InputError(fmt::format(
      "{0} says that a launcher started several processes, but {1}, or unset {0} to let this "
      "process search alone",
      variable.name, remedy));
}

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  // Starting MPI without need would add 0.3 s to every run.
  if (open_mpi.shows_several()) {
#ifdef RINGCHECK_WITH_MPI
    return std::make_unique<MpiRanks>();
#else
    refuse_launch(open_mpi);
#endif
  }
  // One rank of Open MPI's is alone, even if mpirun itself runs inside another launcher's job.
  if (std::getenv(open_mpi.name) == nullptr) {
    for (const LauncherVariable& variable : other_launchers) {
      if (variable.shows_several()) refuse_launch(variable);
    }
  }
  return std::make_unique<Ranks>();
}

}  // namespace ringcheck

#include "base/resources.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <fstream>
#include <future>
#include <stdexcept>
#include <vector>

#include "base/cgroups.h"

namespace penstock {
namespace {

constexpr const char* remedy =
    R"(Raise the limit, or lower "workers" or the "concurrency" of sinks and look-ups)";

thread_local bool is_trying = false;

int descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, INT_MAX));
}

}  // namespace

std::jthread try_start_thread(std::move_only_function<void()> run) {
  is_trying = true;
  try {
    std::jthread thread{std::move(run)};
    is_trying = false;
    return thread;
  } catch (const std::system_error&) {
    is_trying = false;
    throw std::runtime_error{thread_shortage()};
  }
}

void run_side_by_side(size_t count, size_t threads, const std::function<void(size_t)>& step) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr first_error;
  const auto work = [&] {
    try {
      for (size_t i = next++; i < count && !has_failed; i = next++) step(i);
    } catch (...) {
      if (!has_failed.exchange(true)) first_error = std::current_exception();
    }
  };
  std::vector<std::jthread> others;
  try {
    while (others.size() + 1 < std::min(count, threads)) others.push_back(try_start_thread(work));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the work.
  }
  work();
  others.clear();
  if (first_error) std::rethrow_exception(first_error);
}

bool is_trying_to_start_thread() { return is_trying; }

Result<> check_free_threads(size_t count) {
  std::vector<std::jthread> threads;
  // It is destroyed before the threads are joined, which ends their wait.
  std::promise<void> hold;
  const std::shared_future<void> released = hold.get_future();
  try {
    while (threads.size() < count)
      threads.push_back(try_start_thread([released] { released.wait(); }));
  } catch (const std::runtime_error& error) {
    return std::unexpected(error.what());
  }
  return {};
}

std::string thread_shortage(const std::filesystem::path& root) {
  std::string limits;
  if (rlimit limit{}; getrlimit(RLIMIT_NPROC, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    limits = fmt::format("RLIMIT_NPROC (ulimit -u) is {}, for all of this user's processes. ",
                         limit.rlim_cur);
  int64_t allowed = INT64_MAX;
  for (const auto& folder : cgroup_folders("pids", root)) {
    if (int64_t most = 0; std::ifstream{folder / "pids.max"} >> most)
      allowed = std::min(allowed, most);
  }
  if (allowed != INT64_MAX)
    limits += fmt::format("The cgroup's pids.max (TasksMax) is {}. ", allowed);
  if (limits.empty()) limits = "There may be no memory for its stack. ";
  return fmt::format("cannot start another thread. {}{}", limits, remedy);
}

Result<> check_descriptor_limit(size_t count) {
  if (std::cmp_less_equal(count, descriptor_limit())) return {};
  return fail("the pipeline may need {} open files, and RLIMIT_NOFILE (ulimit -n) is {}. {}", count,
              descriptor_limit(), remedy);
}

Result<> check_free_descriptors(size_t count) {
  const int limit = descriptor_limit();
  // From the top, since the lowest numbers are given out first.
  for (int number = limit - 1; number >= 0 && count > 0; --number) {
    if (fcntl(number, F_GETFD) < 0) --count;
  }
  if (count == 0) return {};
  return fail("too few files can be opened: RLIMIT_NOFILE (ulimit -n) is {}. {}", limit, remedy);
}

}  // namespace penstock

#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <thread>

#include "base/result.h"

// The limits on threads and descriptors. Each error names the limit, and the settings that lower
// the need. Thread-safe.
namespace penstock {

// For a caller that can go on without the thread: throws std::runtime_error if there is none left.
// A thread that is started in any other way ends the program then; see cli/thread_limit.cc.
[[nodiscard]] std::jthread try_start_thread(std::move_only_function<void()> run);

// For a call that may hang and cannot be interrupted: runs it on a thread that nothing joins, so
// the caller can wait with a deadline and then go on. Throws as try_start_thread() does.
template <class Call>
[[nodiscard]] auto run_detached(Call call) {
  std::packaged_task<std::invoke_result_t<Call>()> task{std::move(call)};
  auto result = task.get_future();
  try_start_thread(std::move(task)).detach();
  return result;
}

// Calls `step` with each number below `count`, on up to `threads` threads, of which the caller's is
// one. After an exception it begins no more calls, and rethrows once the others have ended.
void run_side_by_side(size_t count, size_t threads, const std::function<void(size_t)>& step);

// Whether the calling thread is inside try_start_thread().
[[nodiscard]] bool is_trying_to_start_thread();

// Starts that many threads side by side, and ends them.
[[nodiscard]] Result<> check_free_threads(size_t count);

// Why a thread could not be started. `root` holds `proc` and `sys`.
[[nodiscard]] std::string thread_shortage(const std::filesystem::path& root = "/");

// Whether RLIMIT_NOFILE allows that many descriptors in all.
[[nodiscard]] Result<> check_descriptor_limit(size_t count);

// Whether that many more could be opened now; by default, enough for one connection. It opens none.
[[nodiscard]] Result<> check_free_descriptors(size_t count = 8);

}  // namespace penstock

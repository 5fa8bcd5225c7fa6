#include "cli/run/plan_loader.h"

#include "base/resources.h"
#include "builtin_sinks.h"

namespace penstock::cli {

// A read from a FIFO or a dead file server cannot be interrupted, so it gets a thread that can be
// left behind.
PlanLoader::Loaded PlanLoader::load(Duration patience) try {
  using namespace std::chrono_literals;
  constexpr size_t most_hung_loads = 4;
  std::erase_if(hung_loads_,
                [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
  if (hung_loads_.size() == most_hung_loads)
    return {fail("{} earlier reloads still wait for a file; restart instead", most_hung_loads)};
  auto loaded = run_detached([file = file_, log = log_]() -> Loaded {
    config::Problems problems;
    auto plan = load_plan(file, builtin_sinks(), log, {}, problems);
    if (!plan) return {fail("{} has errors", file), problems.lines(log.secrets())};
    return {std::make_shared<const Plan>(std::move(*plan)), problems.lines(log.secrets())};
  });
  patience = std::max<Duration>(patience, 5s);
  if (loaded.wait_for(patience) == std::future_status::ready) return loaded.get();
  hung_loads_.push_back(std::move(loaded));
  return {fail("{}, or a file that it names, could not be read within {}", file_,
               format_duration(patience))};
} catch (const std::exception& error) {
  return {std::unexpected(error.what())};
}

void PlanLoader::log_problems(const Loaded& loaded) const {
  for (const std::string& line : loaded.problems)
    log_.write(loaded.plan ? LogLevel::warn : LogLevel::error, line);
}

}  // namespace penstock::cli

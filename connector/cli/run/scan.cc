#include "cli/run/scan.h"

#include "checks/conflicts.h"
#include "cli/process_log.h"
#include "cli/requirements.h"

namespace penstock::cli {
namespace {

// What the pipeline will run after this scan, or null.
std::shared_ptr<const Plan> plan_after(const ScannedFile& file) {
  return file.plan ? *file.plan : file.pipeline->plan();
}

std::string conflict_of(const ScannedFile& file, const std::vector<ScannedFile>& all,
                        ConflictFinder& finder) {
  const auto running = file.pipeline->plan();
  for (const ScannedFile& other : all) {
    const auto rival = &other == &file ? nullptr : plan_after(other);
    const auto conflict =
        rival ? finder.find(**file.plan, *rival, other.pipeline->file()) : std::nullopt;
    if (conflict && !(running && finder.find(*running, *rival, "") && other.plan))
      return fmt::format("{}: {}", to_string(conflict->where), conflict->message);
  }
  return "";
}

// A pipeline that is refused keeps its old plan, which may conflict in turn.
void refuse_conflicts(std::vector<ScannedFile>& files) {
  ConflictFinder finder{true};
  for (bool has_refused = true; has_refused;) {
    std::vector<std::pair<ScannedFile*, std::string>> refusals;
    for (ScannedFile& file : files) {
      if (auto conflict = file.plan ? conflict_of(file, files, finder) : ""; !conflict.empty())
        refusals.emplace_back(&file, std::move(conflict));
    }
    for (auto& [file, conflict] : refusals) file->plan = std::unexpected(std::move(conflict));
    has_refused = !refusals.empty();
  }
}

// The admin port needs names that differ, also for the files that give no plan.
void name_pipelines(const std::vector<ScannedFile>& files) {
  const auto name_of = [](const ScannedFile& file) -> std::string {
    const auto plan = plan_after(file);
    return plan ? plan->name : std::filesystem::path{file.pipeline->file()}.stem().string();
  };
  std::map<std::string, size_t> uses;
  for (const ScannedFile& file : files) ++uses[name_of(file)];
  for (const ScannedFile& file : files) {
    const std::string name = name_of(file);
    file.pipeline->set_name(uses[name] == 1 || file.plan ? name : file.pipeline->file());
  }
}

// A collector that expects JSON should get nothing else.
void choose_log_format(const std::vector<ScannedFile>& files) {
  std::set<LogFormat> formats;
  for (const ScannedFile& file : files) {
    if (const auto plan = plan_after(file)) formats.insert(plan->log_format);
  }
  if (formats.size() == 1) process_log().configure(LogLevel::info, *formats.begin());
}

}  // namespace

std::vector<ScannedFile> scan_files(const Pipelines& pipelines) {
  std::vector<PlanLoader::Loaded> loads;
  std::vector<ScannedFile> files;
  for (const auto& pipeline : pipelines) {
    const auto running = pipeline->plan();
    const auto& loaded = loads.emplace_back(
        pipeline->loader().load(running ? running->shutdown_limit : std::chrono::seconds{10}));
    auto& plan = files.emplace_back(pipeline, loaded.plan).plan;
    if (!plan && !loaded.problems.empty() && !running)
      plan = std::unexpected(loaded.problems.front());
    if (const auto met = plan ? check_requirements(**plan) : Result<>{}; !met)
      plan = std::unexpected(met.error());
  }
  refuse_conflicts(files);
  choose_log_format(files);
  name_pipelines(files);
  for (size_t i = 0; i < files.size(); ++i) pipelines[i]->loader().log_problems(loads[i]);
  return files;
}

}  // namespace penstock::cli

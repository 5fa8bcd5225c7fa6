#include "cli/run/folder_supervisor.h"

#include "admin/routes.h"
#include "base/text.h"
#include "checks/conflicts.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "cli/requirements.h"
#include "cli/signals.h"
#include "pipeline/pipeline_files.h"

namespace penstock::cli {
namespace {

using namespace std::chrono_literals;
using Change = SupervisedPipeline::Change;

Duration longest_stop(const Pipelines& pipelines) {
  Duration longest{0};
  for (const auto& pipeline : pipelines) {
    // After a restart for a change of the limit, the member that stops still has the old one.
    for (const auto& plan : {pipeline->plan(), pipeline->view().status.plan})
      longest = std::max(longest, plan ? plan->shutdown_limit : 0s);
  }
  return longest;
}

bool is_any_active(const Pipelines& pipelines) {
  return std::ranges::any_of(pipelines, &SupervisedPipeline::is_active);
}

Result<> check_room_for(const std::vector<ScannedFile>& files) {
  std::vector<const Plan*> all;
  std::vector<const Plan*> starting;
  for (const auto& [pipeline, plan] : files) {
    if (plan) all.push_back(plan->get());
    if (plan && !pipeline->is_active()) starting.push_back(plan->get());
  }
  return check_shared_requirements(all, starting);
}

std::string describe(const std::map<Change, size_t>& changes, size_t removed) {
  constexpr std::array words{"to start", "to reload", "to restart", "unchanged", "refused"};
  std::vector<std::string> parts;
  parts.reserve(changes.size() + 1);
  for (const auto& [change, count] : changes)
    parts.push_back(fmt::format("{} {}", count, words.at(std::to_underlying(change))));
  if (removed > 0) parts.push_back(fmt::format("{} removed", removed));
  return parts.empty() ? "none" : join(parts, ", ");
}

}  // namespace

FolderSupervisor::FolderSupervisor(std::vector<std::string> paths, bool until_end)
    : paths_(std::move(paths)),
      options_{.until_end = until_end, .opens_port = admin_address_.empty()} {
  std::ranges::copy_if(paths_, std::back_inserter(folders_), is_folder);
}

FolderSupervisor& FolderSupervisor::start(std::vector<std::string> paths, bool until_end) {
  static auto* const supervisor = new FolderSupervisor{std::move(paths), until_end};
  watch_signals({.on_stop = std::bind_front(&FolderSupervisor::on_stop_signal, supervisor),
                 .on_reload = std::bind_front(&FolderSupervisor::on_reload_signal, supervisor)});
  return *supervisor;
}

void FolderSupervisor::on_stop_signal(const char* name) {
  const std::scoped_lock lock{mutex_};
  is_stopping_ = true;
  for (const auto& pipeline : pipelines_) pipeline->close();
  if (!is_any_active(pipelines_) && !is_any_active(leaving_)) {
    process_log().info("{}: stopping, with nothing to finish", name);
    exit_at_once(done);
  }
  const Duration limit = std::max(longest_stop(pipelines_), longest_stop(leaving_));
  limit_stop(limit);
  process_log().info("{}: finishing what is begun, for up to {}", name, format_duration(limit));
  changed_.notify_all();
}

void FolderSupervisor::on_reload_signal() {
  const std::scoped_lock lock{mutex_};
  owes_reload_ = true;
  changed_.notify_all();
}

void FolderSupervisor::serve_reloads() {
  pthread_setname_np(pthread_self(), "reload");
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [this] { return owes_reload_ && !is_stopping_; });
    owes_reload_ = false;
    is_reloading_ = true;
    lock.unlock();
    process_log().info("SIGHUP: reading the pipeline files again");
    notifier_->tell("RELOADING=1");
    const auto found = find_pipelines();
    if (const auto changes = found ? update(scan_files(*found)) : std::unexpected(found.error())) {
      process_log().info("pipelines: {}", *changes);
    } else {
      process_log().error("not reloaded: {}. The pipelines run on as they were", changes.error());
    }
    lock.lock();
    is_reloading_ = false;
    if (is_stopping_) return;
    lock.unlock();
    notifier_->tell("READY=1");
    lock.lock();
  }
}

Pipelines FolderSupervisor::pipelines() const {
  const std::scoped_lock lock{mutex_};
  return pipelines_;
}

std::vector<admin::View> FolderSupervisor::views() const {
  std::unique_lock lock{mutex_};
  Pipelines shown = pipelines_;
  std::ranges::copy_if(leaving_, std::back_inserter(shown), &SupervisedPipeline::is_active);
  lock.unlock();
  std::vector<admin::View> all;
  // A file's new name may have come with the same pipeline name.
  std::set<std::string> names;
  for (const auto& pipeline : shown) {
    if (admin::View view = pipeline->view(); names.insert(view.status.plan->name).second)
      all.push_back(std::move(view));
  }
  return all;
}

Result<Pipelines> FolderSupervisor::find_pipelines() {
  // A volume that is away for a moment must not look like a folder that was emptied.
  for (const std::string& folder : folders_) {
    if (!is_folder(folder)) return fail("the folder {} is gone", folder);
  }
  const auto files = find_pipeline_files(paths_);
  if (!files) return std::unexpected(files.error());
  const Pipelines known = pipelines();
  Pipelines found;
  for (const auto& file : *files) {
    const auto same = std::ranges::find(known, file.native(), &SupervisedPipeline::file);
    found.push_back(same != known.end() ? *same
                                        : std::make_shared<SupervisedPipeline>(file, options_));
  }
  return found;
}

size_t FolderSupervisor::replace_pipelines(const std::vector<ScannedFile>& files) {
  Pipelines found;
  std::ranges::transform(files, std::back_inserter(found), &ScannedFile::pipeline);
  const std::scoped_lock lock{mutex_};
  Pipelines removed = std::exchange(pipelines_, found);
  std::erase_if(removed, [&](const auto& each) { return std::ranges::count(found, each) > 0; });
  std::erase_if(leaving_, [](const auto& each) { return each->has_let_go(); });
  for (const auto& pipeline : removed) {
    if (pipeline->is_active()) pipeline->log().info("stopping, since its file is gone");
    pipeline->close();
    leaving_.push_back(pipeline);
  }
  for (const auto& pipeline : is_stopping_ ? found : Pipelines{}) pipeline->close();
  return removed.size();
}

void FolderSupervisor::order_after_leavers(SupervisedPipeline& pipeline, const Plan& plan) const {
  const std::scoped_lock lock{mutex_};
  for (const auto& leaver : leaving_) {
    const auto old = leaver->plan();
    if (old && ConflictFinder{false}.find(plan, *old, "")) pipeline.start_after(leaver);
  }
}

Result<std::string> FolderSupervisor::update(const std::vector<ScannedFile>& files) {
  if (auto has_room = check_room_for(files); !has_room) return std::unexpected(has_room.error());
  const size_t removed = replace_pipelines(files);
  std::map<Change, size_t> changes;
  for (const auto& [pipeline, plan] : files) {
    if (plan) order_after_leavers(*pipeline, **plan);
    if (!plan) pipeline->refuse(plan.error());
    ++changes[plan ? pipeline->apply(*plan) : Change::refused];
  }
  return describe(changes, removed);
}

Result<> FolderSupervisor::open_port() {
  if (admin_address_.empty()) return {};
  auto listener = open_admin_port(admin_address_, process_log());
  if (!listener) return std::unexpected(std::move(listener.error()));
  port_.emplace(std::move(*listener),
                [this](std::string_view path) { return admin::answer_for_all(path, views()); });
  return {};
}

int FolderSupervisor::await_end() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return is_stopping_ || options_.until_end; });
  for (bool has_told = false;
       is_any_active(pipelines_) || is_any_active(leaving_) || (is_reloading_ && !is_stopping_);) {
    const bool tells = is_stopping_ && !std::exchange(has_told, true);
    lock.unlock();
    if (tells) notifier_->tell("STOPPING=1");
    std::this_thread::sleep_for(20ms);
    lock.lock();
  }
  note_stopped();
  ExitStatus worst = done;
  for (const auto& pipeline : pipelines_) worst = std::max(worst, pipeline->exit_status());
  return worst;
}

int FolderSupervisor::run() {
  const auto found = find_pipelines();
  if (!found) return report(found.error(), wrong_usage);
  if (found->empty()) return report(no_pipelines_in(paths_), wrong_usage);
  const std::vector<ScannedFile> files = scan_files(*found);
  notifier_.emplace([this] { return views(); });
  if (const auto opened = open_port(); !opened) return report(opened.error());
  const auto changes = update(files);
  if (!changes) return report(changes.error());
  process_log().info("pipelines: {}", *changes);
  if (std::ranges::all_of(*found, [](const auto& each) { return each->plan() == nullptr; }))
    return report("no pipeline can start; correct the errors above", wrong_usage);
  notifier_->tell("READY=1");
  std::thread{[this] { serve_reloads(); }}.detach();
  return await_end();
}

}  // namespace penstock::cli

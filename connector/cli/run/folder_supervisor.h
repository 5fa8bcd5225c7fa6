#pragma once

#include "admin/notifier.h"
#include "cli/run/scan.h"

namespace penstock::cli {

// Ties many pipelines to the process, as `Supervisor` does one. SIGHUP looks at the paths again, on
// a thread that no stop waits for.
class FolderSupervisor {
 public:
  // Call it first, since it takes over the signals. It is never destroyed: the process leaves
  // through exit_now().
  static FolderSupervisor& start(std::vector<std::string> paths, bool until_end);

  // Returns the exit status, once all pipelines have stopped after a signal or at their ends.
  int run();

 private:
  FolderSupervisor(std::vector<std::string> paths, bool until_end);

  void on_stop_signal(const char* name);
  void on_reload_signal();
  void serve_reloads();
  // The pipelines of the files that the paths have now. A file that is new gets one.
  Result<Pipelines> find_pipelines();
  // Starts, stops and reloads what it must, and says what it has done.
  Result<std::string> update(const std::vector<ScannedFile>& files);
  // Closes the pipelines that are not among `files`, and returns how many.
  size_t replace_pipelines(const std::vector<ScannedFile>& files);
  // The file may be one that was renamed, whose old pipeline must stop first.
  void order_after_leavers(SupervisedPipeline& pipeline, const Plan& plan) const;
  Result<> open_port();
  int await_end();
  [[nodiscard]] Pipelines pipelines() const;
  [[nodiscard]] std::vector<admin::View> views() const;

  const std::vector<std::string> paths_;
  // Those that were folders at the start.
  std::vector<std::string> folders_;
  // Of the port that serves all pipelines. Empty if there is none.
  const std::string admin_address_ = environment(admin_variable);
  const SupervisedPipeline::Options options_;
  // Guards the next five. The signals' thread takes it, so it is never held for long.
  mutable std::mutex mutex_;
  Pipelines pipelines_;
  // Those whose files were removed, until they have stopped.
  Pipelines leaving_;
  bool is_stopping_ = false;
  bool owes_reload_ = false;
  bool is_reloading_ = false;
  std::condition_variable changed_;
  std::optional<admin::Notifier> notifier_;
  std::optional<admin::HttpServer> port_;
};

}  // namespace penstock::cli

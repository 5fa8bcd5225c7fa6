#pragma once

#include <condition_variable>

#include "cli/run/member.h"
#include "cli/run/plan_loader.h"

namespace penstock::cli {

// One pipeline file among many in a process. Its members run one after another, on a thread of its
// own, and after a failure the next one starts with a backoff. The thread keeps the object alive
// until close() has taken effect. Thread-safe, and no call waits for the pipeline.
class SupervisedPipeline : public std::enable_shared_from_this<SupervisedPipeline> {
 public:
  struct Options {
    bool until_end = false;
    // See `Member`.
    bool opens_port = true;
  };
  enum class Change : uint8_t { started, reloaded, restarted, unchanged, refused };

  // A `std::shared_ptr` must own it.
  SupervisedPipeline(std::string file, Options options);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const Logger& log() const { return log_; }
  // For the one thread that calls apply().
  [[nodiscard]] PlanLoader& loader() { return loader_; }
  // The latest that apply() has accepted, or null.
  [[nodiscard]] std::shared_ptr<const Plan> plan() const;
  // What the pipeline is called for as long as it has no plan.
  void set_name(const std::string& name);

  // Its next member starts only once `other`, which is closed, has let go or had its time to.
  void start_after(std::shared_ptr<const SupervisedPipeline> other);
  // Starts, reloads or restarts the pipeline, as the plan needs. A reload's checks may ask Kafka.
  Change apply(const std::shared_ptr<const Plan>& next);
  // The file cannot be used now. A pipeline that has a plan keeps it.
  void refuse(const std::string& reason);
  // Stops the pipeline for good.
  void close();

  // Whether a member runs or is about to. After close(), whether a stop must still be waited for.
  [[nodiscard]] bool is_active() const;
  // Whether no member holds a file, a port or a connection any more.
  [[nodiscard]] bool has_let_go() const;
  // Of its last member, or `wrong_usage` if it has never had one. After close(), that of the stop.
  [[nodiscard]] ExitStatus exit_status() const;
  [[nodiscard]] admin::View view() const;

 private:
  void run();
  void await_predecessors();
  Member::End run_member(Member& member, const Plan& plan) const;
  // These require the lock.
  void note_end(Member::End end, Duration lasted);
  void start_at_once(std::shared_ptr<const Plan> next);

  const std::string file_;
  const Options options_;
  const Logger log_;
  PlanLoader loader_;
  // Guards the rest.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Member> member_;
  // Set while the last member is being destroyed: when its writes should have ended.
  std::optional<Deadline> let_go_by_;
  // When the next member starts, once there is none.
  std::optional<TimePoint> start_at_;
  Duration backoff_{0};
  std::vector<std::shared_ptr<const SupervisedPipeline>> predecessors_;
  // What is reported while there is no member.
  Status ended_;
  ExitStatus exit_status_ = wrong_usage;
  bool is_closed_ = false;
  bool awaits_stop_ = false;
};

}  // namespace penstock::cli

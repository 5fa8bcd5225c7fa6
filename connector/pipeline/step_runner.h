#pragma once

#include <map>
#include <tuple>

#include "decode/framing.h"
#include "pipeline/partition_backlog.h"
#include "pipeline/tracer.h"

namespace penstock {

// Takes pending messages through decoding and the steps, as far as they can go without waiting.
// Part of a `Processor`.
class StepRunner {
 public:
  StepRunner(const Plan& plan, Services* services, Sandbox& sandbox, config::Problems& problems,
             Tracer* tracer);

  // The sandbox's document must be the pending message's. Steps are to see records in order, so
  // only those before component `limit` run; calls are made beyond it too.
  void advance(PendingMessage& pending, size_t limit, const Wake& wake);
  [[nodiscard]] bool can_advance(const PendingMessage& pending, size_t limit) const;
  [[nodiscard]] bool is_through(const PendingMessage& pending) const {
    return pending.component_index > steps_.size();
  }
  // Parts share their record's text until they are changed or written out, so a split can be cheap
  // for its script and still come to gigabytes. `more` is what its parts take elsewhere.
  [[nodiscard]] bool is_split_too_large(const PendingMessage& pending, size_t more = 0) const;
  // The whole message becomes a dead letter, in place of all that its parts have become.
  void reject_split(PendingMessage& pending) const;

 private:
  // These return false if the pending message must wait.
  bool decode(PendingMessage& pending, const Wake& wake);
  bool find_schema(PendingMessage& pending, size_t which, const Wake& wake);
  bool look_up(PendingMessage& pending, const Wake& wake);

  void ask(PendingMessage& pending, Record& record, const Wake& wake);
  // Makes a part of each record of an Avro container.
  void split_container(PendingMessage& pending, const Record& container);
  void transform(PendingMessage& pending);
  void trace(const PendingMessage& pending) const;
  void reject(PendingMessage& pending, const Record& record, RecordError error,
              int attempts = 1) const;

  const Plan& plan_;
  Services* services_;
  Sandbox& sandbox_;
  Tracer* tracer_;
  std::vector<Step> steps_;
  // For each step.
  std::vector<std::optional<LookUp>> look_ups_;
  // Spares the services' lock. By id, side and topic, since each context has its own numbers.
  std::map<std::tuple<std::string, Side, std::string>, std::weak_ptr<const Schema>, std::less<>>
      schemas_;
};

}  // namespace penstock

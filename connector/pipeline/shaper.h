#pragma once

#include <map>
#include <tuple>

#include "decode/framing.h"
#include "pipeline/course.h"
#include "pipeline/plan.h"

namespace penstock {

// Takes journeys through decoding and the steps, as far as they can go without waiting. Part of a
// `Processor`.
class Shaper {
 public:
  Shaper(const Plan& plan, Services* services, Sandbox& sandbox, config::Problems& problems);

  // The sandbox's document must be the journey's. Steps are to see records in order, so only
  // those before station `limit` run; calls are made beyond it too.
  void advance(Journey& journey, size_t limit, const Wake& wake);
  [[nodiscard]] bool can_advance(const Journey& journey, size_t limit) const;
  [[nodiscard]] bool is_through(const Journey& journey) const {
    return journey.station > steps_.size();
  }
  // Parts share their record's text until they are changed or written out, so a split can be cheap
  // for its script and still come to gigabytes. `more` is what its parts take elsewhere.
  [[nodiscard]] bool is_split_too_large(const Journey& journey, size_t more = 0) const;
  // The whole message becomes a dead letter, in place of all that its parts have become.
  void reject_split(Journey& journey) const;

 private:
  // These return false if the journey must wait.
  bool decode(Journey& journey, const Wake& wake);
  bool find_schema(Journey& journey, size_t which, const Wake& wake);
  bool look_up(Journey& journey, const Wake& wake);

  void ask(Journey& journey, Record& record, const Wake& wake);
  void transform(Journey& journey);
  void reject(Journey& journey, const Record& record, RecordError error, int attempts = 1) const;

  const Plan& plan_;
  Services* services_;
  Sandbox& sandbox_;
  std::vector<Step> steps_;
  // For each step.
  std::vector<std::optional<LookUp>> look_ups_;
  // Spares the services' lock. By id, side and topic, since each context has its own numbers.
  std::map<std::tuple<std::string, Side, std::string>, std::weak_ptr<const Schema>, std::less<>>
      schemas_;
};

}  // namespace penstock

#pragma once

#include <optional>

#include "config/option.h"
#include "pipeline/service_plan.h"
#include "pipeline/slots.h"
#include "requests/address.h"
#include "requests/verdicts.h"

// The `http` step.
namespace penstock {

// The keys under `http`, but for `retry`.
[[nodiscard]] config::Option look_up_option();

// The step as the pipeline file gives it. Threads share it, read-only.
struct LookUpPlan {
  LookUpPlan(const config::Value& http, size_t service_number, config::Problems& problems);

  // What a reply, or the want of one, comes to.
  [[nodiscard]] SinkResult<CallResponse> judge(http::Exchange exchange) const;

  size_t service;
  http::Address address;
  http::Verdicts verdicts;
  // The address's, and then the body's if there is one.
  std::vector<Slot> slots;
  std::optional<Path> into;
  bool reads_text;
};

[[nodiscard]] ServicePlan plan_look_up_service(const LookUpPlan& plan, const config::Value& http,
                                               const std::string& step, const RetryPolicy& retry,
                                               config::Problems& problems);

// The step compiled for one sandbox.
class LookUp {
 public:
  LookUp(const LookUpPlan& plan, const config::Value& params, Sandbox& sandbox,
         config::Problems& problems);

  [[nodiscard]] size_t service() const { return plan_->service; }
  RecordResult<CallRequest> question_for(Record& record) const;
  RecordResult<> put(const CallResponse& answer, Record& record) const;

 private:
  const LookUpPlan* plan_;
  Document* document_;
  std::vector<SlotFiller> slots_;
};

}  // namespace penstock

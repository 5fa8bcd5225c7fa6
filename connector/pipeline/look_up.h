#pragma once

#include <optional>

#include "http_client/access.h"
#include "pipeline/service_plan.h"
#include "pipeline/slots.h"
#include "requests/address.h"
#include "requests/verdicts.h"
#include "sink/retry_settings.h"

// The `http` step.
namespace penstock {

struct CacheSettings {
  void declare(config::Binder& bind);

  config::Setting<std::optional<Duration>> ttl;
  config::Setting<size_t> entries;
  config::Setting<size_t> size;
};

// The keys under `http`.
struct LookUpSettings {
  enum class Format : uint8_t { json, text };

  void declare(config::Binder& bind);

  config::Value url;
  config::Setting<std::string> into;
  config::Setting<std::string> method;
  config::Value headers;
  config::Value body;
  config::Setting<Format> format;
  config::Setting<std::optional<size_t>> concurrency;
  config::Section<CacheSettings> cache;
  config::Setting<Duration> timeout;
  config::Setting<std::string> rate_limit;
  config::Section<http::StatusSettings> status;
  http::AccessSettings access;
  config::Section<RetrySettings> retry;
};

inline constexpr const char* look_up_key = "http";
[[nodiscard]] config::Option look_up_option();

// The step as the pipeline file gives it. Threads share it, read-only.
struct LookUpPlan {
  LookUpPlan(const LookUpSettings& http, size_t service_number, const Secrets& pipeline_secrets,
             config::Problems& problems);

  // Turns a reply, or the lack of one, into a response or a failure.
  [[nodiscard]] SinkResult<CallResponse> judge(http::Exchange exchange) const;

  size_t service;
  http::Address address;
  Secrets secrets;
  http::Verdicts verdicts;
  // The address's, and then the body's if there is one.
  std::vector<Slot> slots;
  std::optional<Path> into;
  std::string method;
  bool reads_text;
};

[[nodiscard]] ServicePlan plan_look_up_service(const LookUpPlan& plan, const LookUpSettings& http,
                                               const std::string& step, const RetryPolicy& retry,
                                               const Logger& log, config::Problems& problems);

// The step compiled for one sandbox.
class LookUp {
 public:
  LookUp(const LookUpPlan& plan, const config::Value& params, Sandbox& sandbox,
         config::Problems& problems);

  [[nodiscard]] size_t service() const { return plan_->service; }
  RecordResult<CallRequest> request_for(Record& record) const;
  RecordResult<> put(const CallResponse& answer, Record& record) const;

 private:
  const LookUpPlan* plan_;
  Document* document_;
  std::vector<SlotFiller> slots_;
};

}  // namespace penstock

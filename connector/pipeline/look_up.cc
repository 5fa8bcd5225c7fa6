#include "pipeline/look_up.h"

#include "base/text.h"
#include "config/templates.h"
#include "http_client/session.h"
#include "sink/dead_letter.h"
#include "transform/steps.h"

namespace penstock {
namespace {

using config::Option;
using config::Type;
using config::Value;

constexpr size_t largest_reply = MiB;

CachePolicy read_cache(const config::Section<CacheSettings>& cache) {
  if (!cache) return {};
  return {.ttl = std::min((*cache->ttl).value_or(forever), forever),
          .entries = *cache->entries,
          .bytes = *cache->size};
}

std::string why_not_json(std::string_view body, std::string_view error, const Secrets& secrets) {
  return fmt::format("the answer is not JSON: {}; check the URL, or set format: text: {}", error,
                     http::excerpt(body, secrets));
}

// Such an answer says little about the record, and must not be cached. A web page is what a proxy
// shows for a service that is down, or for a login.
SinkResult<> check_json(std::string_view body, const Secrets& secrets) {
  if (trim(body).empty()) return {};
  Document document;
  const auto node = document.parse_record(body);
  if (node) return {};
  const bool is_page = trim(without_bom(body)).starts_with('<');
  return std::unexpected(Failure{is_page ? Verdict::unavailable : Verdict::transient,
                                 "invalid_reply", why_not_json(body, node.error(), secrets)});
}

}  // namespace

void CacheSettings::declare(config::Binder& bind) {
  bind(ttl, {.name = "ttl",
             .type = Type::duration,
             .help = "How long a response stays in the cache.",
             .fallback = "1m",
             .words = {"forever"}});
  bind(entries,
       {.name = "entries",
        .type = Type::integer,
        .help =
            "The maximum number of cached responses. The least recently used one is removed first.",
        .fallback = "10000",
        .min = 1,
        .max = 10'000'000});
  bind(size, {.name = "size",
              .type = Type::size,
              .help = "The maximum memory for the cache.",
              .fallback = "16MiB",
              .min = KiB});
}

void LookUpSettings::declare(config::Binder& bind) {
  bind(url, http::Address::url_option());
  bind(into, {.name = "into",
              .help = "The path of the field in which to store the response.",
              .required = true});
  bind(method, {.name = "method",
                .type = Type::choice,
                .help = "The HTTP method.",
                .computed_default = "`POST` with a body, else `GET`",
                .words = {"GET", "POST", "PUT"}});
  bind(headers, http::Address::headers_option());
  bind(body, {.name = "body",
              .type = Type::expression,
              .help = "The request's body, which is sent as JSON."});
  bind(format, {.name = "format",
                .type = Type::choice,
                .help = "How the response is decoded.",
                .fallback = "json",
                .words = {"json", "text"}});
  bind(
      concurrency,
      {.name = "concurrency",
       .type = Type::integer,
       .help = "How many requests one member sends at the same time. Each uses its own connection. "
               "[`auto`](sinks/http.md#concurrency) follows what the service can take.",
       .fallback = "32",
       .words = {"auto"},
       .min = 1,
       .max = 1024});
  bind(cache, {.name = "cache",
               .help = "If this is given, responses are cached, and an identical request is not "
                       "sent again. Failures are not cached."});
  bind(timeout, {.name = "timeout",
                 .type = Type::duration,
                 .help = "The timeout for one request.",
                 .fallback = "30s",
                 .min = 1,
                 .max = 3'600'000});
  bind(rate_limit, http::rate_limit_option());
  bind(status, {.name = "status"});
  access.declare(bind);
  bind(retry, {.name = "retry"}, RetrySettings::Scope::own);
}

Option look_up_option() {
  return {
      .name = look_up_key, .type = Type::section, .children = config::options_of<LookUpSettings>()};
}

LookUpPlan::LookUpPlan(const LookUpSettings& http, size_t service_number,
                       const Secrets& pipeline_secrets, config::Problems& problems)
    : service(service_number),
      address(http.url, http.headers, http.access.tls, problems),
      secrets(pipeline_secrets),
      verdicts(*http.status, secrets, problems),
      slots(address.slots()),
      method(http.method       ? *http.method
             : http.body.given ? "POST"
                               : "GET"),
      reads_text(*http.format == LookUpSettings::Format::text) {
  if (http.into) into = writable_path(*http.into, http.into.where, problems);
  if (!reads_text) address.add_header("Accept", "application/json");
  if (!http.body.given) return;
  if (method == "GET")
    problems.error(http.body.where, R"(a GET has no body; remove "method", or "body")");
  address.add_header("Content-Type", "application/json");
  slots.push_back({Slot::Form::json, http.body});
}

SinkResult<CallResponse> LookUpPlan::judge(http::Exchange exchange) const {
  if (auto judged = verdicts.judge(exchange, address.is_url_fixed()); !judged) {
    if (judged.error().type == "http_404" && judged.error().verdict == Verdict::rejected)
      judged.error().message += "; to let such records pass, set status: {ok: [404]}";
    return std::unexpected(std::move(judged.error()));
  }
  if (exchange->status >= 300) return CallResponse{};
  if (exchange->is_whole && exchange->body_start.size() <= largest_reply) {
    if (auto checked = reads_text ? SinkResult<>{} : check_json(exchange->body_start, secrets);
        !checked)
      return std::unexpected(std::move(checked.error()));
    return CallResponse{std::move(exchange->body_start)};
  }
  if (exchange->body_start.size() < largest_reply)
    return std::unexpected(
        Failure{Verdict::unavailable, "http_connection", "the answer broke off"});
  return std::unexpected(Failure::rejected(
      "invalid_reply", fmt::format("the answer is larger than the limit of {}; ask for less",
                                   format_size(largest_reply))));
}

ServicePlan plan_look_up_service(const LookUpPlan& plan, const LookUpSettings& http,
                                 const std::string& step, const RetryPolicy& retry,
                                 const Logger& log, config::Problems& problems) {
  const http::Access access = http::read_access(http.access, http.headers, log, problems);
  return {
      .policy = {.name = step,
                 .kind = "look_up",
                 .title = "the service of " + describe_component(Stage::transform, step),
                 .concurrency = (*http.concurrency).value_or(highest_auto_concurrency),
                 .has_auto_concurrency = http.concurrency.is("auto"),
                 .timeout = *http.timeout,
                 .retry = retry,
                 .write_interval = http::read_rate_limit(*http.rate_limit)},
      .cache = read_cache(http.cache),
      .make_caller = [plan, access]() -> Caller {
        return [plan, session = std::make_shared<http::Session>(access)](const CallRequest& request,
                                                                         Deadline deadline) {
          return plan.judge(session->send(
              {plan.method, request.url, request.headers, request.body, largest_reply}, deadline));
        };
      },
      .reach = std::bind_front(http::reach, access, with_sample_data(http.url))};
}

LookUp::LookUp(const LookUpPlan& plan, const Value& params, Sandbox& sandbox,
               config::Problems& problems)
    : plan_(&plan), document_(&sandbox.document()) {
  for (const Slot& slot : plan.slots)
    slots_.emplace_back(slot, Formats{}, params, sandbox, problems);
}

RecordResult<CallRequest> LookUp::request_for(Record& record) const {
  Arena storage;
  CellBuffer buffer{.storage = &storage};
  for (const SlotFiller& slot : slots_) {
    if (auto filled = slot.fill(record, false, buffer); !filled)
      return std::unexpected(std::move(filled.error()));
  }
  CallRequest request{.url = plan_->address.url(buffer.cells)};
  plan_->address.set_headers(buffer.cells, request.headers);
  if (slots_.size() > plan_->address.slots().size()) request.body = buffer.cells.back().text();
  return request;
}

RecordResult<> LookUp::put(const CallResponse& answer, Record& record) const {
  if (trim(answer.body).empty()) return {};
  const std::string_view body = document_->keep(answer.body);
  const auto node =
      plan_->reads_text ? document_->make_text_or_bytes(body) : document_->parse_record(body);
  if (!node) return refuse("invalid_reply", why_not_json(body, node.error(), plan_->secrets));
  if (auto done = plan_->into->set(*document_, record, *node); !done)
    return refuse("script_error", std::move(done.error()));
  return {};
}

}  // namespace penstock

#include "http/http_sink.h"

#include "config/templates.h"
#include "http/http_writer.h"
#include "http_client/session.h"

namespace penstock::http {
namespace {

using config::Problems;
using config::Type;
using config::Value;

Result<> check_idempotency_key(const Value& name) {
  if (name.is("false") || name.is("true"))
    return fail(R"("idempotency_key" is a header's name; write "" to send none)");
  return name.text.empty() ? Result<>{} : check_header_name(name.text);
}

struct HttpSettings {
  void declare(config::Binder& bind) {
    bind(url, Address::url_option());
    bind(method, {.name = "method",
                  .type = Type::choice,
                  .help = "The HTTP method.",
                  .fallback = "POST",
                  .words = {"POST", "PUT", "PATCH", "DELETE"}});
    bind(headers, Address::headers_option());
    bind(format, {.name = "format",
                  .type = Type::choice,
                  .help = "`json`, `form` and `raw` send one request for each record, and the "
                          "others send batches; see [HTTP](sinks/http.md).",
                  .fallback = "json",
                  .words = {"json", "ndjson", "json_array", "lines", "form", "raw"}});
    bind(
        envelope,
        {.name = "envelope",
         .help = "For `json_array`: JSON to put around the array, which stands at `{{ records }}`.",
         .check = check_envelope});
    bind(body, body_option());
    bind(idempotency_key,
         {.name = "idempotency_key",
          .help = R"(The header that lets the receiver detect duplicates, or `""` for none.)",
          .fallback = "Idempotency-Key",
          .check = check_idempotency_key});
    bind(response, {.name = "response"});
    endpoint.declare(bind);
  }

  Value url;
  config::Setting<std::string> method;
  Value headers;
  config::Setting<BodyFormat> format;
  config::Setting<std::string> envelope;
  Value body;
  config::Setting<std::string> idempotency_key;
  config::Section<ResponseSettings> response;
  EndpointSettings endpoint;
};

class HttpSink final : public DirectSink {
 public:
  HttpSink(HttpSettings settings, const Logger& log, Problems& problems)
      : settings_(std::move(settings)),
        endpoint_(settings_.url, settings_.headers, settings_.endpoint, log, problems),
        layout_(*settings_.format, settings_.envelope),
        bulk_reply_(BulkReply::read(settings_.response, log.secrets(), problems)) {
    config::forbid(problems, settings_.envelope,
                   settings_.format && *settings_.format != BodyFormat::json_array,
                   "needs format: json_array");
    endpoint_.method = *settings_.method;
    endpoint_.address.add_header("Content-Type", layout_.content_type());
    if (!endpoint_.address.has_header(*settings_.idempotency_key))
      endpoint_.id_header = *settings_.idempotency_key;
  }

  [[nodiscard]] std::vector<Slot> slots() const override {
    std::vector<Slot> slots = endpoint_.address.slots();
    slots.push_back(layout_.slot(settings_.body));
    return slots;
  }

  [[nodiscard]] WriteLimits write_limits() const override {
    return {.single_items = layout_.has_one_record(),
            .write_interval = read_rate_limit(*settings_.endpoint.rate_limit)};
  }

  void inspect(const SinkContext& /*context*/, Batch /*sample*/, Findings& findings,
               Deadline deadline) const override {
    if (const auto reached = reach(endpoint_.access, with_sample_data(settings_.url), deadline);
        !reached)
      return findings.fail(R"({}; check "url", and that the service runs)", reached.error());
    findings.ok("its host takes a connection{}; no request was sent",
                endpoint_.access.tokens ? ", and the issuer gives a token" : "");
    if ((endpoint_.method == "POST" || endpoint_.method == "PATCH") &&
        endpoint_.id_header.empty() && !endpoint_.address.has_header("Idempotency-Key")) {
      findings.warn(
          R"(it is not idempotent, so the service cannot tell a retry or a crash's repeat )"
          R"(from a new record; set "idempotency_key")");
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& /*context*/) const override {
    return http::make_writer(endpoint_, layout_, bulk_reply_);
  }

  HttpSettings settings_;
  Endpoint endpoint_;
  BodyLayout layout_;
  std::optional<BulkReply> bulk_reply_;
};

std::unique_ptr<Sink> make_sink(const SinkEntry& entry, Problems& problems) {
  return std::make_unique<HttpSink>(entry.own_settings<HttpSettings>(), entry.log, problems);
}

class HttpDraft final : public SinkDraft {
  [[nodiscard]] bool is_implied_by(const SinkAnswers& answers) const override {
    return answers.url.starts_with("http");
  }

  void complete(SinkAnswers& answers, const std::string& /*topic*/, const Ask& ask) const override {
    ask(answers.url, "The service's URL, or nothing for $SERVICE_URL", "");
  }

  [[nodiscard]] std::string url_variable(const SinkAnswers& answers) const override {
    const std::string& url = answers.url;
    return url.empty() || url.contains('@') || url.contains('?') ? "SERVICE_URL" : "";
  }

  [[nodiscard]] std::string draft_entry(const SinkAnswers& /*answers*/, const std::string& url,
                                        const SampleGuesses& /*guesses*/) const override {
    return fmt::format(R"(  service:
    type: http
    url: {}  # gets a POST for each record
    # format: ndjson  # for many records in one request
    # headers: {{Authorization: "Bearer ${{TOKEN}}"}}
)",
                       url);
  }
};

}  // namespace

SinkType sink_type() {
  static const HttpDraft draft;
  return {.name = "http",
          .title = "HTTP",
          .help = "Sends requests; see [HTTP](sinks/http.md).",
          .options = config::options_of<HttpSettings>(),
          .default_concurrency = 16,
          .max_concurrency = 1024,
          .has_auto_concurrency = true,
          .destination_keys = {"url"},
          .draft = &draft,
          .make = make_sink};
}

}  // namespace penstock::http

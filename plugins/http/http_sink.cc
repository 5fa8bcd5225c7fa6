#include "http/http_sink.h"

#include <algorithm>
#include <array>

#include "base/units.h"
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
                  .help = "`json` sends one request for each record. The other formats send "
                          "batches. `lines` writes strings without quotes.",
                  .fallback = "json",
                  .words = {"json", "ndjson", "json_array", "lines"}});
    bind(body, body_option());
    bind(idempotency_key,
         {.name = "idempotency_key",
          .help = R"(The header that lets the receiver detect duplicates, or `""` for none.)",
          .fallback = "Idempotency-Key",
          .check = check_idempotency_key});
    bind(compression, compression_option("How each request's body is compressed."));
    bind(rate_limit, rate_limit_option());
    bind(status, {.name = "status"});
    bind(response, {.name = "response"});
    access.declare(bind);
  }

  Value url;
  config::Setting<std::string> method;
  Value headers;
  config::Setting<BodyFormat> format;
  Value body;
  config::Setting<std::string> idempotency_key;
  config::Setting<Compression> compression;
  config::Setting<std::string> rate_limit;
  config::Section<StatusSettings> status;
  config::Section<ResponseSettings> response;
  AccessSettings access;
};

Endpoint read_endpoint(const HttpSettings& settings, const Logger& log, Problems& problems) {
  constexpr std::array content_types{"application/json", "application/x-ndjson", "application/json",
                                     "text/plain; charset=utf-8"};
  Endpoint endpoint{.address = {settings.url, settings.headers, settings.access.tls, problems},
                    .method = *settings.method,
                    .format = *settings.format,
                    .compression = *settings.compression,
                    .access = read_access(settings.access, settings.headers, log, problems),
                    .verdicts = {*settings.status, log.secrets(), problems},
                    .bulk_reply = BulkReply::read(settings.response, log.secrets())};
  Address& address = endpoint.address;
  address.add_header("Content-Type", content_types.at(std::to_underlying(endpoint.format)));
  if (endpoint.compression != Compression::none)
    address.add_header("Content-Encoding", settings.compression.text);
  if (!address.has_header(*settings.idempotency_key))
    endpoint.idempotency_header = *settings.idempotency_key;
  return endpoint;
}

class HttpSink final : public DirectSink {
 public:
  HttpSink(HttpSettings settings, const Logger& log, Problems& problems)
      : settings_(std::move(settings)), endpoint_(read_endpoint(settings_, log, problems)) {}

  [[nodiscard]] std::vector<Slot> slots() const override {
    std::vector<Slot> slots = endpoint_.address.slots();
    slots.push_back({endpoint_.format == BodyFormat::lines ? Slot::Form::line : Slot::Form::json,
                     settings_.body});
    return slots;
  }

  [[nodiscard]] WriteLimits write_limits() const override {
    return {.single_items = endpoint_.format == BodyFormat::json,
            .write_interval = read_rate_limit(*settings_.rate_limit)};
  }

  void inspect(const SinkContext& /*context*/, Batch /*sample*/, Findings& findings,
               Deadline deadline) const override {
    if (const auto reached = reach(endpoint_.access, with_sample_data(settings_.url), deadline);
        !reached)
      return findings.fail(R"({}; check "url", and that the service runs)", reached.error());
    findings.ok("its host takes a connection{}; no request was sent",
                endpoint_.access.tokens ? ", and the issuer gives a token" : "");
    if ((endpoint_.method == "POST" || endpoint_.method == "PATCH") &&
        endpoint_.idempotency_header.empty() && !endpoint_.address.has_header("Idempotency-Key")) {
      findings.warn(
          R"(it is not idempotent, so the service cannot tell a retry or a crash's repeat )"
          R"(from a new record; set "idempotency_key")");
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& /*context*/) const override {
    return http::make_writer(endpoint_);
  }

  HttpSettings settings_;
  Endpoint endpoint_;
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
          .destination_keys = {"url"},
          .draft = &draft,
          .make = make_sink};
}

}  // namespace penstock::http

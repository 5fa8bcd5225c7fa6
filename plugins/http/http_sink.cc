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

void inspect(const Endpoint& endpoint, const std::string& url, Findings& findings,
             Deadline deadline) {
  if (const auto reached = reach(endpoint.access, url, deadline); !reached)
    return findings.fail(R"({}; check "url", and that the service runs)", reached.error());
  findings.ok("its host takes a connection{}; no request was sent",
              endpoint.access.tokens ? ", and the issuer gives a token" : "");
  if ((endpoint.method == "POST" || endpoint.method == "PATCH") &&
      endpoint.idempotency_header.empty() && !endpoint.address.has_header("Idempotency-Key")) {
    findings.warn(
        R"(it is not idempotent, so the service cannot tell a retry or a crash's repeat; )"
        R"(set "idempotency_key")");
  }
}

Sink make_sink(const Value& settings, Problems& problems) {
  constexpr std::array content_types{"application/json", "application/x-ndjson", "application/json",
                                     "text/plain; charset=utf-8"};
  Endpoint endpoint{.address = {settings, problems},
                    .method = settings["method"].text,
                    .format = static_cast<BodyFormat>(settings["format"].number),
                    .compression = static_cast<Compression>(settings["compression"].number),
                    .access = read_access(settings, problems),
                    .verdicts = {settings["status"], problems},
                    .bulk_reply = BulkReply::read(settings["response"])};
  Address& address = endpoint.address;
  address.add_header("Content-Type", content_types.at(std::to_underlying(endpoint.format)));
  if (endpoint.compression != Compression::none)
    address.add_header("Content-Encoding", settings["compression"].text);
  if (const std::string& name = settings["idempotency_key"].text; !address.has_header(name))
    endpoint.idempotency_header = name;

  Sink sink{.slots = address.slots(),
            .make_writer = [endpoint](const SinkContext&) { return make_writer(endpoint); },
            .single_items = endpoint.format == BodyFormat::json,
            .write_interval = read_rate_limit(settings)};
  sink.slots.push_back({endpoint.format == BodyFormat::lines ? Slot::Form::line : Slot::Form::json,
                        settings["body"]});
  sink.admin.inspect = [endpoint, url = with_sample_data(settings["url"])](
                           const SinkContext&, Batch, Findings& findings, Deadline deadline) {
    inspect(endpoint, url, findings, deadline);
  };
  return sink;
}

Result<> check_idempotency_key(const Value& name) {
  if (name.is("false") || name.is("true"))
    return fail(R"("idempotency_key" is a header's name; write "" to send none)");
  return name.text.empty() ? Result<>{} : check_header_name(name.text);
}

}  // namespace

SinkType sink_type() {
  SinkType type{
      .name = "http",
      .help = "Sends requests; see [HTTP](sinks/http.md).",
      .options =
          {Address::url_option(),
           {.name = "method",
            .type = Type::choice,
            .help = "Of each request.",
            .fallback = "POST",
            .words = {"POST", "PUT", "PATCH", "DELETE"}},
           Address::headers_option(),
           {.name = "format",
            .type = Type::choice,
            .help = "`json` is a request a record. The others send batches; `lines` writes strings "
                    "without quotes.",
            .fallback = "json",
            .words = {"json", "ndjson", "json_array", "lines"}},
           body_option(),
           {.name = "idempotency_key",
            .help = R"(The header that lets the receiver spot a repeat, or `""` for none.)",
            .fallback = "Idempotency-Key",
            .check = check_idempotency_key},
           compression_option("Of each request's body."),
           rate_limit_option(),
           Verdicts::option(),
           BulkReply::option()},
      .default_concurrency = 16,
      .max_concurrency = 1024,
      .default_batch_records = 1000,
      .default_batch_bytes = MiB,
      .destination_keys = {"url"},
      .make = make_sink};
  std::ranges::move(access_options(), std::back_inserter(type.options));
  return type;
}

}  // namespace penstock::http

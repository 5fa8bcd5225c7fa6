#include "http/http_sink.h"

#include <algorithm>
#include <array>
#include <set>

#include <cstdlib>
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "config/templates.h"
#include "http/escaping.h"
#include "http/http_writer.h"
#include "http_client/http_client.h"

namespace penstock::http {
namespace {

using config::Problems;
using config::Type;
using config::Value;

Result<> check_url_template(const Value& url) {
  const std::string sample = with_sample_data(url);
  secrets::remember_credentials_in(sample);
  const std::string& start = url.children.front().text;
  const size_t scheme_end = start.find("://");
  if (!is_fixed(url) && (scheme_end == std::string::npos ||
                         start.find_first_of("/?", scheme_end + 3) == std::string::npos)) {
    return fail(
        "record data may not choose the host; put {{{{ }}}} in the path or the query, after a /");
  }
  if (sample.contains('{'))
    return fail(
        "record data goes in double braces, {{{{ value.id }}}}; write a plain brace as %7B");
  return check_url(sample);
}

Result<> check_header(const Value& header) {
  const std::string sample = with_sample_data(header);
  if (secrets::sounds_secret(header.key) && is_fixed(header)) {
    secrets::remember(sample);
    secrets::remember(sample.substr(sample.rfind(' ') + 1));
  }
  if (!fits_in_header(sample))
    return fail(R"(header "{}" has a line break or control character; remove it)", header.key);
  if (to_lower(header.key) == "host" && !is_fixed(header))
    return fail("record data may not choose the host; make it a fixed text");
  return check_header_name(header.key);
}

// From `100`, `100/s`, `600/m` or `1000/h`.
std::optional<Clock::duration> interval_of(std::string_view rate) {
  const size_t slash = std::min(rate.find('/'), rate.size());
  const auto count = parse_integer(trim(rate.substr(0, slash)));
  const std::string unit{slash == rate.size() ? "s" : trim(rate.substr(slash + 1))};
  const auto period = parse_duration(unit.empty() || is_digit(unit.front()) ? unit : "1" + unit);
  if (count < 1 || !period || *period <= Duration{0} || *period > std::chrono::days{1})
    return std::nullopt;
  return Clock::duration{*period} / *count;
}

Result<> check_rate(const Value& rate) {
  if (interval_of(rate.text)) return {};
  return fail(R"("rate_limit" must be a number of requests such as 100/s, 600/m or 1/5s, not "{}")",
              rate.text);
}

Sink make_sink(const Value& settings, Problems& problems) {
  constexpr std::array content_types{"application/json", "application/x-ndjson", "application/json",
                                     "text/plain; charset=utf-8"};
  Endpoint endpoint{.method = settings["method"].text,
                    .format = static_cast<BodyFormat>(settings["format"].number),
                    .compression = static_cast<Compression>(settings["compression"].number),
                    .access = read_access(settings, problems),
                    .verdicts = {settings["status"], problems},
                    .bulk_reply = BulkReply::read(settings["response"])};
  Sink sink{.single_items = endpoint.format == BodyFormat::json,
            .write_interval = interval_of(settings["rate_limit"].text).value_or(Duration{0})};
  if (settings["tls"].given && to_lower(with_sample_data(settings["url"])).starts_with("http://"))
    problems.error(settings["tls"].where,
                   R"("tls" does nothing for an http:// URL; write https://, or remove it)");

  if (const Value& url = settings["url"]; is_fixed(url)) {
    endpoint.fixed_url = url.children.front().text;
  } else {
    sink.slots.push_back({Slot::Form::text, url, escape_for_url, check_filled_url, true});
  }
  std::set<std::string> names;
  for (const Value& header : settings["headers"].children) {
    names.insert(to_lower(header.key));
    if (is_fixed(header)) {
      endpoint.fixed_headers.push_back(header_line(header.key, header.children.front().text));
    } else {
      endpoint.templated_headers.push_back(header.key);
      sink.slots.push_back({Slot::Form::text, header, escape_for_header, nullptr, true});
    }
  }
  if (!names.contains("content-type")) {
    endpoint.fixed_headers.push_back(
        header_line("Content-Type", content_types.at(std::to_underlying(endpoint.format))));
  }
  if (endpoint.compression != Compression::none && !names.contains("content-encoding"))
    endpoint.fixed_headers.push_back(header_line("Content-Encoding", settings["compression"].text));
  if (const std::string& name = settings["idempotency_key"].text; !names.contains(to_lower(name)))
    endpoint.idempotency_header = name;

  sink.slots.push_back({endpoint.format == BodyFormat::lines ? Slot::Form::line : Slot::Form::json,
                        settings["body"]});
  sink.make_writer = [endpoint](const Surroundings&) { return make_writer(endpoint); };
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
          {{.name = "url",
            .type = Type::text_template,
            .help = "Record data may stand in the path and the query, and is percent-encoded.",
            .required = true,
            .check = check_url_template},
           {.name = "method",
            .type = Type::choice,
            .help = "Of each request.",
            .fallback = "POST",
            .words = {"POST", "PUT", "PATCH", "DELETE"}},
           {.name = "headers",
            .type = Type::map,
            .help = "Sent with each request. One named here replaces Penstock's own.",
            .children = {{.name = "header", .type = Type::text_template, .check = check_header}}},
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
           {.name = "rate_limit",
            .help = "The most requests that one member starts, evenly spaced: `100/s`, `600/m`.",
            .check = check_rate},
           Verdicts::option(),
           BulkReply::option()},
      .default_concurrency = 16,
      .max_concurrency = 1024,
      .default_batch_records = 1000,
      .default_batch_bytes = MiB,
      .make = make_sink};
  std::ranges::move(access_options(), std::back_inserter(type.options));
  return type;
}

}  // namespace penstock::http

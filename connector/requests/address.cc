#include "requests/address.h"

#include "base/secrets.h"
#include "base/text.h"
#include "config/templates.h"
#include "http_client/access.h"
#include "requests/escaping.h"

namespace penstock::http {
namespace {

using config::Type;
using config::Value;

void remember_url_secrets(const Value& url, const Secrets& secrets) {
  secrets.remember_credentials_in(with_sample_data(url));
}

Result<> check_url_template(const Value& url) {
  const std::string sample = with_sample_data(url);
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

void remember_template_secrets(const Value& header, const Secrets& secrets) {
  if (is_fixed(header)) remember_header_secrets(header.key, with_sample_data(header), secrets);
}

Result<> check_header_template(const Value& header) {
  if (to_lower(header.key) == "host" && !is_fixed(header))
    return fail("record data may not choose the host; make it a fixed text");
  return check_header(header.key, with_sample_data(header));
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

}  // namespace

config::Option Address::url_option() {
  return {.name = "url",
          .type = Type::text_template,
          .help =
              "The URL. You can use record data in its path and query, and Penstock "
              "percent-encodes it.",
          .required = true,
          .remember_secrets = remember_url_secrets,
          .check = check_url_template};
}

config::Option Address::headers_option() {
  return {.name = "headers",
          .type = Type::map,
          .help =
              "Headers to send with each request. They replace Penstock's own headers of the same "
              "name.",
          .children = {{.name = "header",
                        .type = Type::text_template,
                        .remember_secrets = remember_template_secrets,
                        .check = check_header_template}}};
}

Address::Address(const Value& url, const Value& headers, const Value& tls,
                 config::Problems& problems) {
  if (tls.given && to_lower(with_sample_data(url)).starts_with("http://"))
    problems.error(tls.where,
                   R"("tls" does nothing for an http:// URL; write https://, or remove it)");
  if (is_fixed(url)) {
    fixed_url_ = url.children.front().text;
  } else {
    slots_.push_back({Slot::Form::text, url, escape_for_url, check_filled_url, true});
  }
  for (const Value& header : headers.children) {
    names_.insert(to_lower(header.key));
    if (is_fixed(header)) {
      fixed_lines_.push_back(header_line(header.key, header.children.front().text));
    } else {
      slots_.push_back({Slot::Form::text, header, escape_for_header, nullptr, true});
    }
  }
}

bool Address::has_header(std::string_view name) const { return names_.contains(to_lower(name)); }

void Address::add_header(std::string_view name, std::string_view value) {
  if (!has_header(name)) fixed_lines_.push_back(header_line(name, value));
}

std::string Address::url(std::span<const Cell> cells) const {
  return fixed_url_ ? *fixed_url_ : std::string{cells.front().text()};
}

void Address::set_headers(std::span<const Cell> cells, std::vector<std::string>& lines) const {
  lines = fixed_lines_;
  for (size_t i = fixed_url_ ? 0 : 1; i < slots_.size(); ++i)
    lines.push_back(header_line(slots_[i].source.key, cells[i].text()));
}

config::Option rate_limit_option() {
  return {.name = "rate_limit",
          .help =
              "The maximum request rate of one member, such as `100/s` or `600/m`. Requests are "
              "evenly spaced.",
          .check = check_rate};
}

Clock::duration read_rate_limit(const std::string& rate_limit) {
  return interval_of(rate_limit).value_or(Duration{0});
}

}  // namespace penstock::http

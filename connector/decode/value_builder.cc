#include "decode/value_builder.h"

#include <chrono>
#include <cmath>

#include "base/decimal.h"
#include "base/digest.h"
#include "base/text.h"

namespace penstock {
namespace {

// A few bytes can stand for millions of empty values.
constexpr size_t largest_decoded = 128 * MiB;
// What nodes may take, in pages, before text is written in their place.
constexpr size_t most_pages_of_nodes = 64;
constexpr int64_t seconds_per_day = 86'400;

std::string date_text(int64_t days) {
  constexpr int64_t first_day = -719'162;
  constexpr int64_t last_day = 2'932'896;
  if (days < first_day || days > last_day) return "";
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()});
}

std::string clock_text(int64_t seconds, int64_t fraction, int digits) {
  return fmt::format("{:02}:{:02}:{:02}.{:0{}}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     fraction, digits);
}

// Rounds down, so that the rest is never negative.
std::pair<int64_t, int64_t> divide(int64_t count, int64_t by) {
  const int64_t rest = count % by;
  return {count / by - (rest < 0 ? 1 : 0), rest < 0 ? rest + by : rest};
}

int64_t per_second(int digits) {
  return digits == 3 ? 1000 : digits == 6 ? 1'000'000 : 1'000'000'000;
}

}  // namespace

std::string uuid_text(std::string_view bytes) {
  std::string text = hex(bytes);
  for (const size_t dash : {8U, 13U, 18U, 23U}) text.insert(dash, 1, '-');
  return text;
}

ValueBuilder::ValueBuilder(Document& target, Document* scratch, const char* error_type)
    : target_(target),
      document_(scratch != nullptr ? *scratch : target),
      error_type_(error_type),
      node_limit_(target.total_memory() + most_pages_of_nodes * target.page_size()),
      is_writing_(scratch != nullptr) {}

RecordResult<NodeId> ValueBuilder::build(Document& document, const char* error_type,
                                         const std::function<NodeId(ValueBuilder&)>& decode) {
  try {
    try {
      ValueBuilder values{document, nullptr, error_type};
      return decode(values);
    } catch (const TooManyNodes&) {
      Document scratch;
      ValueBuilder values{document, &scratch, error_type};
      return values.finish_text(decode(values));
    }
  } catch (Refusal& refusal) {
    return std::unexpected(std::move(refusal.error));
  }
}

std::string_view ValueBuilder::keep(std::string_view bytes) {
  const std::string_view kept = target_.keep(bytes);
  check_memory();
  return kept;
}

void ValueBuilder::refuse(std::string_view problem) const {
  throw Refusal{{error_type_, field_.empty()
                                  ? std::string{problem}
                                  : fmt::format(R"({}, at field "{}")", problem, field_)}};
}

void ValueBuilder::check_depth(int depth) const {
  if (depth >= max_json_depth)
    refuse(fmt::format("it is nested deeper than {} levels", max_json_depth));
}

ValueBuilder::Container ValueBuilder::open(Kind kind, int depth) {
  check_depth(depth);
  if (!is_writing_) return {kind, document_.make(kind)};
  text_ += kind == Kind::object ? '{' : '[';
  return {kind};
}

NodeId ValueBuilder::close(const Container& container) {
  if (container.node == no_node) text_ += container.kind == Kind::object ? '}' : ']';
  return container.node;
}

void ValueBuilder::write_name(Container& container, std::string_view name) {
  if (!std::exchange(container.is_empty, false)) text_ += ',';
  if (container.kind != Kind::object) return;
  append_json_string(text_, name);
  text_ += ':';
}

void ValueBuilder::write_value(NodeId node) {
  if (node == no_node) return;
  if (const auto json = document_.verbatim(node)) {
    text_ += *json;
  } else if (document_.is(node, Kind::string)) {
    append_json_string(text_, document_.text(node));
  } else if (document_.is(node, Kind::bytes)) {
    bytes_.resize(text_.size());
    bytes_.push_back(true);
    append_json_string(text_, base64(document_.text(node)));
  } else if (const auto written = document_.write(node, text_); !written) {
    refuse(written.error());
  }
  if (document_.total_memory() > document_.page_size()) document_.clear();
}

NodeId ValueBuilder::finish_text(NodeId root) {
  write_value(root);
  const auto node = target_.parse_in_pages(target_.keep(text_), std::move(bytes_));
  if (!node) refuse(node.error());
  return *node;
}

void ValueBuilder::check_memory() const {
  if (&document_ == &target_) {
    if (document_.total_memory() > node_limit_) throw TooManyNodes{};
    return;
  }
  if (target_.total_memory() + document_.total_memory() + text_.size() <= largest_decoded) return;
  throw Refusal{{"record_too_large", fmt::format("decoded, it takes more than the limit of {}",
                                                 format_size(largest_decoded))}};
}

std::string_view ValueBuilder::checked(std::string_view text) const {
  if (!is_utf8(text)) refuse("a string is not UTF-8");
  return text;
}

NodeId ValueBuilder::real(double value) {
  if (std::isfinite(value)) return document_.make_number(value);
  return document_.make(Kind::string, std::isnan(value) ? "NaN"
                                      : value > 0       ? "Infinity"
                                                        : "-Infinity");
}

// As a double, 0.1f would be 0.10000000149011612.
NodeId ValueBuilder::real(float value) {
  return std::isfinite(value) ? copied(Kind::number, fmt::to_string(value)) : real(double{value});
}

NodeId ValueBuilder::decimal(std::string_view twos_complement, int64_t scale) {
  const auto digits = spell_decimal(twos_complement, scale);
  if (!digits) refuse(digits.error());
  return copied(Kind::number, *digits);
}

NodeId ValueBuilder::date(int64_t days) {
  const std::string text = date_text(days);
  return text.empty() ? document_.make_number(days) : copied(Kind::string, text);
}

NodeId ValueBuilder::time_of_day(int64_t count, int digits) {
  const auto [seconds, fraction] = divide(count, per_second(digits));
  if (count < 0 || count > seconds_per_day * per_second(digits))
    return document_.make_number(count);
  return copied(Kind::string, clock_text(seconds, fraction, digits));
}

NodeId ValueBuilder::instant(int64_t count, int digits, bool is_utc) {
  const auto [seconds, fraction] = divide(count, per_second(digits));
  const std::string text = instant_text(seconds, fraction, digits);
  if (text.empty()) return document_.make_number(count);
  return copied(Kind::string, is_utc ? text + 'Z' : text);
}

std::string ValueBuilder::instant_text(int64_t seconds, int64_t fraction, int digits) {
  const auto [days, in_day] = divide(seconds, seconds_per_day);
  const std::string day = date_text(days);
  return day.empty() ? day : day + 'T' + clock_text(in_day, fraction, digits);
}

}  // namespace penstock

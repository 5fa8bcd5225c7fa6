#include "postgres/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace penstock::postgres {
namespace {

bool starts_with_any(std::string_view state, std::initializer_list<std::string_view> codes) {
  return std::ranges::any_of(codes, [&](std::string_view code) { return state.starts_with(code); });
}

std::string one_line(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : split(trim(text), '\n')) lines.emplace_back(trim(line));
  return join(lines, " ");
}

// From `COPY orders, line 7, column qty: "x"`, which may follow a line that quotes the value too.
void read_copy_context(std::string_view context, Failure& failure) {
  const size_t start = context.starts_with("COPY ") ? 0 : context.find("\nCOPY ");
  constexpr std::string_view line_label = ", line ";
  constexpr std::string_view column_label = ", column ";
  const size_t label = context.find(line_label, start);
  if (label == std::string_view::npos) return;
  size_t line = 0;
  const char* end =
      std::from_chars(context.begin() + label + line_label.size(), context.end(), line).ptr;
  if (line > 0) failure.item = line - 1;
  const std::string_view rest{end, context.end()};
  if (rest.starts_with(column_label))
    failure.message.insert(0, fmt::format("{}: ", rest.substr(2, rest.find(':') - 2)));
}

}  // namespace

Failure server_failure(const ServerError& error) {
  Failure failure{.verdict = Verdict::transient,
                  .type = fmt::format("postgres_{}", error.state),
                  .message = one_line(error.message)};
  if (!error.detail.empty()) failure.message += fmt::format(" ({})", one_line(error.detail));
  if (error.state == "42P10")
    failure.message += R"(; "key" needs a unique index on exactly its columns)";
  // Types such as tsvector and jsonpath call bad input a syntax error, as a faulty trigger would.
  const bool is_bad_input = error.state == "42601" && (error.context.starts_with("COPY ") ||
                                                       !error.context.contains("function"));
  if (is_bad_input || starts_with_any(error.state, {"21", "22", "23", "44", "54", "P0"})) {
    failure.verdict = Verdict::rejected;
    read_copy_context(error.context, failure);
  } else if (starts_with_any(error.state, {"42501", "53200"})) {
    // Row security, or the memory for a huge value, can be one record's doing.
    failure.verdict = Verdict::unavailable;
  } else if (starts_with_any(error.state, {"08", "0A", "25", "28", "3D", "3F", "42", "53", "55000",
                                           "57P", "58"})) {
    failure.verdict = Verdict::unavailable;
    failure.blameless = true;
  }
  return failure;
}

Failure connection_failure(std::string_view message) {
  return Failure::down("postgres_connection", one_line(message));
}

Failure as_outage(const Failure& failure, std::string_view advice) {
  const bool is_from_server =
      failure.type != "postgres_connection" && failure.type != "postgres_timeout";
  return Failure::down(failure.type, advice.empty() || !is_from_server
                                         ? failure.message
                                         : fmt::format("{}; {}", failure.message, advice));
}

}  // namespace penstock::postgres

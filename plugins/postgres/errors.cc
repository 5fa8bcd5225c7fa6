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

// Reads the row and column from a context such as `COPY orders, line 7, column qty: "x"`. That may
// follow a line that quotes the value too.
void read_copy_context(std::string_view context, Failure& failure) {
  const size_t start = context.starts_with("COPY ") ? 0 : context.find("\nCOPY ");
  constexpr std::string_view line_label = ", line ";
  constexpr std::string_view column_label = ", column ";
  const size_t label = context.find(line_label, start);
  if (label == std::string_view::npos) return;
  size_t line = 0;
  const char* end =
      std::from_chars(context.begin() + label + line_label.size(), context.end(), line).ptr;
  const std::string_view rest{end, context.end()};
  const bool names_column = rest.starts_with(column_label);
  if (names_column)
    failure.message.insert(0, fmt::format("{}: ", rest.substr(2, rest.find(':') - 2)));
  // An overflow that names no column may come from a sequence. The row is then not blamed here, so
  // that halving tries it alone.
  if (line > 0 && (names_column || failure.type != "postgres_22003")) failure.item = line - 1;
}

// 54000 stands for a value that is too large, and also for a server that has run out of
// transaction ids, of blocks in a table, or of room for notifications.
bool is_server_at_limit(const ServerError& error) {
  return error.state == "54000" &&
         (error.message.starts_with("database is not accepting commands") ||
          starts_with_any(error.routine,
                          {"GetNewTransactionId", "GetNewMultiXactId", "mdextend", "mdzeroextend",
                           "ExtendBufferedRel", "PreCommit_Notify"}));
}

// Types such as tsvector and jsonpath report bad input as a syntax error. A faulty trigger gives
// the same code, but its context names a function.
bool is_bad_input(const ServerError& error) {
  return error.state == "42601" &&
         (error.context.starts_with("COPY ") || !error.context.contains("function"));
}

enum class Cause : uint8_t { record, server, either, unknown };

// The first rule that matches counts.
Cause cause_of(const ServerError& error) {
  const auto is = [&](std::initializer_list<std::string_view> codes) {
    return starts_with_any(error.state, codes);
  };
  if (is_server_at_limit(error) || is({"2200H", "54011", "54023"})) return Cause::server;
  if (is_bad_input(error) || is({"09", "20", "21", "22", "23", "27", "40002", "44", "54", "P0"}))
    return Cause::record;
  // Extensions report bad values as 38000 and XX000. See also `spare_lone_record`.
  if (is({"38000", "40", "53200", "53400", "57014", "72", "XX000"})) return Cause::unknown;
  // Row security, or a faulty branch of a function, may affect only one record.
  if (is({"0F", "0Z", "24", "2D", "2F", "34", "38", "39", "3B", "42501"})) return Cause::either;
  if (is({"03", "08", "0A", "0B", "0L", "0P", "25", "26", "28", "2B",
          "3D", "3F", "42", "53", "55", "57", "58", "F0", "HV", "XX"}))
    return Cause::server;
  return Cause::unknown;
}

std::string_view remedy_for(const ServerError& error) {
  if (error.state == "42P10") return R"("key" needs a unique index on exactly its columns)";
  if (error.state == "2200H") return "widen the column and its sequence, or raise its MAXVALUE";
  if (error.state == "55P03")
    return "another session holds a lock; find it with pg_blocking_pids(), and let it finish or "
           "end it";
  if (error.state == "53400") return R"(raise that limit on the server, or lower "batch.records")";
  return is_server_at_limit(error) ? error.hint : "";
}

}  // namespace

Failure server_failure(const ServerError& error) {
  Failure failure{.verdict = Verdict::transient,
                  .type = fmt::format("postgres_{}", error.state),
                  .message = one_line(error.message)};
  if (!error.detail.empty()) failure.message += fmt::format(" ({})", one_line(error.detail));
  if (const std::string_view remedy = remedy_for(error); !remedy.empty())
    failure.message += fmt::format("; {}", one_line(remedy));
  const Cause cause = cause_of(error);
  if (cause == Cause::record) {
    failure.verdict = Verdict::rejected;
    read_copy_context(error.context, failure);
  } else if (cause != Cause::unknown) {
    failure.verdict = Verdict::unavailable;
    failure.blameless = cause == Cause::server;
  }
  return failure;
}

void spare_lone_record(Failure& failure) {
  if (failure.verdict != Verdict::transient) return;
  // One huge value can reach these limits, which shows if other records are written meanwhile.
  if (starts_with_any(failure.type, {"postgres_53"})) failure.verdict = Verdict::unavailable;
  // The server itself cancels a slow statement, so no answer at all is not the record's fault.
  if (starts_with_any(failure.type, {"postgres_40", "postgres_72", "postgres_timeout"}))
    failure.blameless = true;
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

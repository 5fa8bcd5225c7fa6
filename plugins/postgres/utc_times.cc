#include "postgres/utc_times.h"

#include <array>
#include <utility>

namespace penstock::postgres {

std::string_view UtcTimes::look_up(Type type, std::string_view text) {
  return texts_.try_emplace({type, std::string{text}}, text).first->second;
}

SinkResult<bool> UtcTimes::resolve(Connection& connection, Deadline deadline) {
  // Indexed by `Type`. The transaction's zone is UTC.
  constexpr std::array queries{"SELECT ($1::timetz AT TIME ZONE 'UTC')::time",
                               "SELECT $1::timestamptz::timestamp",
                               "SELECT $1::timestamptz[]::timestamp[]"};
  if (texts_.empty()) return false;
  std::vector<Statement> statements;
  statements.reserve(texts_.size());
  for (const auto& [given, in_utc] : texts_)
    statements.push_back({queries.at(std::to_underlying(given.first)), {{given.second}}});
  auto next = texts_.begin();
  auto asked = connection.run(
      statements, [&](const QueryResult& answer) { (next++)->second = answer.text(0, 0); },
      deadline);
  if (asked) return true;
  asked.error().item.reset();
  return std::unexpected(std::move(asked.error()));
}

}  // namespace penstock::postgres

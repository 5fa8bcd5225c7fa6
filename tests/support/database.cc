#include "support/database.h"

#include <libpq-fe.h>

#include <stdexcept>

#include "base/handle.h"
#include "base/text.h"
#include "support/program.h"

namespace penstock {

Database::Database()
    : schema_(unique_name()), url_(service("POSTGRES") + "?options=-csearch_path%3D" + schema_) {
  (*this)("CREATE SCHEMA " + schema_);
}

std::vector<std::string> Database::operator()(const std::string& sql) const {
  const Handle<PGconn, PQfinish> connection{PQconnectdb(url_.c_str())};
  const Handle<PGresult, PQclear> result{
      PQexec(connection.get(), ("SET TimeZone = 'UTC'; " + sql).c_str())};
  const auto status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
    throw std::runtime_error{PQerrorMessage(connection.get())};
  std::vector<std::string> rows;
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    std::vector<std::string> cells(PQnfields(result.get()), "NULL");
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      if (PQgetisnull(result.get(), row, column) == 0)
        cells[column] = PQgetvalue(result.get(), row, column);
    }
    rows.push_back(join(cells, "|"));
  }
  return rows;
}

void Database::change_server(const std::string& change) {
  Program program{{"python3", "-m", "tests.services", "postgres", change}, {}, source_file("")};
  if (program.wait() != 0) throw std::runtime_error{program.log()};
}

}  // namespace penstock

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aws/signer.h"
#include "base/json_report.h"
#include "http_client/session.h"
#include "iceberg/target.h"

namespace penstock::iceberg {

// The operations of a REST catalog. A table is named with its namespace, as in `shop.orders`.
// Throws `TableError`, after which a change may have been made or not. Blocking, and used by one
// thread at a time.
class Catalog {
 public:
  Catalog(CatalogOptions options, const Logger& log);

  // Empty if there is no such table.
  [[nodiscard]] std::optional<Metadata> load(std::string_view table, Deadline deadline);
  // Also creates the namespace. Does nothing if the table exists.
  void create(std::string_view table, Json request, Deadline deadline);
  // Empty if a requirement does not hold. libcurl may send a request twice, so that can be because
  // this very change was made.
  [[nodiscard]] std::optional<Metadata> update(std::string_view table, Json requirements,
                                               Json updates, Deadline deadline);
  // All tables in the namespace that `table` names.
  [[nodiscard]] std::vector<std::string> tables_beside(std::string_view table, Deadline deadline);

 private:
  struct Request {
    // Completes "cannot ...".
    std::string action;
    // Encoded, and below `/v1/`.
    std::string path;
    aws::Fields query;
    // With a body it is a POST.
    std::string body;
    // Whether the caller deals with these answers.
    bool may_be_missing = false;
    bool may_conflict = false;
  };

  // The body of a success, or nothing for an answer that the caller deals with.
  std::optional<std::string> send(const Request& request, Deadline deadline);
  [[nodiscard]] std::vector<std::string> headers_for(const Request& request, Deadline deadline);
  // `{prefix}/namespaces`. The first call asks the catalog for the prefix.
  const std::string& namespaces_path(Deadline deadline);
  std::string tables_path(std::string_view table, Deadline deadline);

  const CatalogOptions options_;
  const Secrets secrets_;
  http::Session session_;
  aws::CredentialCache credentials_;
  std::string namespaces_path_;
};

}  // namespace penstock::iceberg

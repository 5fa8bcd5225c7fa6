#pragma once

#include <string>
#include <vector>

namespace penstock {

// A schema of its own in the real Postgres of the test services.
class Database {
 public:
  Database();

  // With the schema as its search path.
  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] const std::string& schema() const { return schema_; }

  // The last statement's rows, with | between the columns and NULL as a word. Throws on an error.
  std::vector<std::string> operator()(const std::string& sql) const;
  [[nodiscard]] long count(const std::string& table) const {
    return std::stol((*this)("SELECT count(*) FROM " + table).front());
  }

  // "crash" or "start", for the whole server.
  static void change_server(const std::string& change);

 private:
  std::string schema_;
  std::string url_;
};

}  // namespace penstock

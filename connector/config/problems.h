#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/secrets.h"

namespace penstock::config {

// A place in a file. Lines and columns count from 1; 0 means the whole file.
struct Where {
  // Where the relative paths in the file start.
  [[nodiscard]] std::filesystem::path folder() const {
    return std::filesystem::path{file}.parent_path();
  }

  std::string file;
  int line = 0;
  int column = 0;
};

// `orders.yaml:12:5`.
[[nodiscard]] std::string to_string(const Where& where);

// Collects all that is wrong with a pipeline, so that it can be reported in one go.
class Problems {
 public:
  template <class... Args>
  void error(const Where& where, fmt::format_string<Args...> format, Args&&... args) {
    has_errors_ = true;
    found_.emplace_back(where, fmt::format(format, std::forward<Args>(args)...));
  }

  void warning(const Where& where, const std::string& message) {
    found_.emplace_back(where, "warning: " + message);
  }

  // For something that is harmless in some places, and is mentioned only if there is an error.
  void likely_cause(const Where& where, std::string message) {
    likely_causes_.emplace_back(where, std::move(message));
  }

  [[nodiscard]] bool has_errors() const { return has_errors_; }

  // In the order of each file, free of secrets, each starting with its place.
  [[nodiscard]] std::vector<std::string> lines(const Secrets& secrets) const;

 private:
  std::vector<std::pair<Where, std::string>> found_;
  std::vector<std::pair<Where, std::string>> likely_causes_;
  bool has_errors_ = false;
};

}  // namespace penstock::config

#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace penstock {

// A folder that is removed with all in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(const std::string& name = "") const { return folder_ / name; }
  // Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const;
  // Empty if the file is missing.
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> lines(const std::string& name) const;
  // All below `folder` but what is hidden, sorted, as read() takes them.
  [[nodiscard]] std::vector<std::string> files(const std::string& folder) const;

 private:
  std::filesystem::path folder_;
};

// Only those that have their end.
std::vector<std::string> lines_of(std::string_view text);

// The lines that have `part`.
size_t count_in(const std::string& text, const std::string& part);

std::string source_file(const std::string& name);

// Whether the condition came to hold.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds patience = std::chrono::seconds{60});

// A name for a topic, group or schema that no other test has.
std::string unique_name();

}  // namespace penstock

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "record/message.h"

namespace penstock::kafka {

[[nodiscard]] Result<> check_pattern(const std::string& pattern);

// Which existing topics a pipeline's names and patterns stand for. Matching them here, and not in
// the client or the broker, gives both group protocols one syntax and keeps the dead letters out.
class Subscription {
 public:
  Subscription(std::vector<std::string> entries, std::string excluded)
      : entries_(std::move(entries)), excluded_(std::move(excluded)) {}

  // Returns whether topics were added. No topic is ever removed, since a topic that is missing from
  // one answer may come back.
  bool update(const std::map<std::string, int>& existing);

  [[nodiscard]] const std::set<std::string>& topics() const { return topics_; }
  // Entries that no topic has matched yet.
  [[nodiscard]] std::vector<std::string> unmatched() const;
  // A message for each unmatched entry.
  [[nodiscard]] std::vector<std::string> absences(const std::map<std::string, int>& existing) const;
  // Requires that all of topics() are in `existing`.
  [[nodiscard]] std::vector<Partition> partitions(const std::map<std::string, int>& existing) const;
  [[nodiscard]] bool has_patterns() const;

 private:
  std::vector<std::string> entries_;
  std::string excluded_;
  std::set<std::string> topics_;
  std::set<std::string> matched_;
};

}  // namespace penstock::kafka

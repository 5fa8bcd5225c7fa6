#include "kafka/subscription.h"

#include <regex.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kafka/settings.h"

namespace penstock::kafka {
namespace {

bool is_pattern(const std::string& entry) { return entry.starts_with('^'); }

class Pattern {
 public:
  explicit Pattern(const std::string& text)
      : status_(regcomp(&compiled_, text.c_str(), REG_EXTENDED | REG_NOSUB)) {}
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() {
    if (status_ == 0) regfree(&compiled_);
  }

  [[nodiscard]] Result<> check() const {
    if (status_ == 0) return {};
    std::array<char, 128> reason{};
    regerror(status_, &compiled_, reason.data(), reason.size());
    return fail("not a POSIX extended pattern: {}", reason.data());
  }

  [[nodiscard]] bool matches(const std::string& topic) const {
    return regexec(&compiled_, topic.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
  int status_;
};

}  // namespace

Result<> check_pattern(const std::string& pattern) {
  if (pattern.contains("\\d")) return fail("a POSIX pattern has no \\d; write [0-9]");
  return Pattern{pattern}.check();
}

bool Subscription::update(const std::map<std::string, int>& existing) {
  const size_t before = topics_.size();
  const auto add = [this](const std::string& entry, const std::string& topic) {
    topics_.insert(topic);
    matched_.insert(entry);
  };
  for (const std::string& entry : entries_) {
    if (!is_pattern(entry)) {
      if (existing.contains(entry)) add(entry, entry);
      continue;
    }
    const Pattern pattern{entry};
    for (const auto& [topic, partitions] : existing) {
      const bool is_own = topic == excluded_ || topic == history_topic_of(excluded_);
      if (!topic.starts_with("__") && !is_own && pattern.matches(topic)) add(entry, topic);
    }
  }
  return topics_.size() > before;
}

std::vector<std::string> Subscription::unmatched() const {
  std::vector<std::string> entries = entries_;
  std::erase_if(entries, [this](const std::string& entry) { return matched_.contains(entry); });
  return entries;
}

std::vector<std::string> Subscription::absences(const std::map<std::string, int>& existing) const {
  std::vector<std::string> names;
  names.reserve(existing.size());
  for (const auto& [topic, count] : existing) names.push_back(topic);
  std::vector<std::string> sentences = unmatched();
  for (std::string& entry : sentences)
    entry = fmt::format(R"(no topic "{}" exists, or this user may not see it{})", entry,
                        suggestion(entry, names));
  return sentences;
}

std::vector<Partition> Subscription::partitions(const std::map<std::string, int>& existing) const {
  std::vector<Partition> all;
  for (const std::string& topic : topics_) {
    for (int number = 0; number < existing.at(topic); ++number) all.push_back({topic, number});
  }
  return all;
}

bool Subscription::has_patterns() const { return std::ranges::any_of(entries_, is_pattern); }

}  // namespace penstock::kafka

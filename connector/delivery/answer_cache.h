#pragma once

#include <list>
#include <map>

#include "delivery/call.h"

namespace penstock {

// Answers that are still fresh. Past its bounds it forgets the one that was used longest ago.
// Not thread-safe.
class AnswerCache {
 public:
  explicit AnswerCache(CachePolicy policy) : policy_(policy) {}

  // Null if there is none.
  std::shared_ptr<const Answer> find(const Question& question, TimePoint now);
  // Requires that find() has none.
  void keep(const Question& question, std::shared_ptr<const Answer> answer, TimePoint now);

 private:
  struct Entry {
    std::shared_ptr<const Answer> answer;
    TimePoint expires;
    std::list<const Question*>::iterator use;
  };
  using Entries = std::map<Question, Entry>;

  void forget(Entries::iterator entry);

  CachePolicy policy_;
  Entries entries_;
  // The latest last.
  std::list<const Question*> uses_;
  size_t bytes_ = 0;
};

}  // namespace penstock

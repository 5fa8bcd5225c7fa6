#pragma once

#include <list>
#include <map>

#include "delivery/call.h"

namespace penstock {

// Answers that are still fresh. Past its bounds it forgets the one that was used longest ago.
// Not thread-safe.
class ResponseCache {
 public:
  explicit ResponseCache(CachePolicy policy) : policy_(policy) {}

  // Null if there is none.
  std::shared_ptr<const CallResponse> find(const CallRequest& request, TimePoint now);
  // Requires that find() has none.
  void keep(const CallRequest& request, std::shared_ptr<const CallResponse> response,
            TimePoint now);

 private:
  struct Entry {
    std::shared_ptr<const CallResponse> response;
    TimePoint expires;
    std::list<const CallRequest*>::iterator use;
  };
  using Entries = std::map<CallRequest, Entry>;

  void forget(Entries::iterator entry);

  CachePolicy policy_;
  Entries entries_;
  // The latest last.
  std::list<const CallRequest*> uses_;
  size_t bytes_ = 0;
};

}  // namespace penstock

#include "delivery/response_cache.h"

namespace penstock {

std::shared_ptr<const CallResponse> ResponseCache::find(const CallRequest& request, TimePoint now) {
  const auto found = entries_.find(request);
  if (found == entries_.end()) return nullptr;
  if (found->second.expires <= now) {
    forget(found);
    return nullptr;
  }
  uses_.splice(uses_.end(), uses_, found->second.use);
  return found->second.response;
}

void ResponseCache::keep(const CallRequest& request, std::shared_ptr<const CallResponse> response,
                         TimePoint now) {
  const size_t bytes = request.bytes() + response->bytes();
  if (policy_.ttl == Duration{0} || bytes > policy_.bytes) return;
  const auto entry = entries_.emplace(request, Entry{std::move(response), now + policy_.ttl}).first;
  entry->second.use = uses_.insert(uses_.end(), &entry->first);
  bytes_ += bytes;
  while (entries_.size() > policy_.entries || bytes_ > policy_.bytes)
    forget(entries_.find(*uses_.front()));
}

void ResponseCache::forget(Entries::iterator entry) {
  bytes_ -= entry->first.bytes() + entry->second.response->bytes();
  uses_.erase(entry->second.use);
  entries_.erase(entry);
}

}  // namespace penstock

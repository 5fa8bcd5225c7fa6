#include "delivery/response_cache.h"

namespace penstock {

std::shared_ptr<const CallResponse> ResponseCache::find(const CallRequest& question,
                                                        TimePoint now) {
  const auto found = entries_.find(question);
  if (found == entries_.end()) return nullptr;
  if (found->second.expires <= now) {
    forget(found);
    return nullptr;
  }
  uses_.splice(uses_.end(), uses_, found->second.use);
  return found->second.answer;
}

void ResponseCache::keep(const CallRequest& question, std::shared_ptr<const CallResponse> answer,
                         TimePoint now) {
  const size_t bytes = question.bytes() + answer->bytes();
  if (policy_.ttl == Duration{0} || bytes > policy_.bytes) return;
  const auto entry = entries_.emplace(question, Entry{std::move(answer), now + policy_.ttl}).first;
  entry->second.use = uses_.insert(uses_.end(), &entry->first);
  bytes_ += bytes;
  while (entries_.size() > policy_.entries || bytes_ > policy_.bytes)
    forget(entries_.find(*uses_.front()));
}

void ResponseCache::forget(Entries::iterator entry) {
  bytes_ -= entry->first.bytes() + entry->second.answer->bytes();
  uses_.erase(entry->second.use);
  entries_.erase(entry);
}

}  // namespace penstock

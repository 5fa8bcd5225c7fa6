#include "repair/replay_index.h"

#include <algorithm>

namespace penstock {
namespace {

constexpr uint64_t latest_time = (uint64_t{1} << 46) - 1;
constexpr uint64_t most_replays = (1 << 14) - 1;

uint64_t within(int64_t number, uint64_t most) {
  return std::min(static_cast<uint64_t>(std::max<int64_t>(number, 0)), most);
}

uint64_t hash_of(std::string_view id, int64_t timestamp) {
  return std::hash<std::string>{}(fmt::format("{} {}", timestamp, id));
}

}  // namespace

void ReplayIndex::Entry::cover(int64_t letter_replays, UnixMillis letter_failed_at) {
  const uint64_t time = within(letter_failed_at.time_since_epoch().count(), latest_time);
  failed_at = std::max(uint64_t{failed_at}, time) & latest_time;
  replays = std::max(uint64_t{replays}, within(letter_replays, most_replays)) & most_replays;
}

bool ReplayIndex::Entry::covers(const StoredLetter& letter) const {
  Entry wider = *this;
  wider.cover(letter.replays, letter.failed_at);
  return wider.replays == replays && wider.failed_at == failed_at;
}

ReplayIndex::Entry* ReplayIndex::find(std::string_view id, int64_t timestamp) {
  const uint64_t hash = hash_of(id, timestamp);
  auto& shard = shards_[hash % shards_.size()];
  const auto found = std::ranges::lower_bound(shard, hash, {}, &Entry::hash);
  return found != shard.end() && found->hash == hash ? &*found : nullptr;
}

std::string_view ReplayIndex::state_of(const StoredLetter& letter) {
  const Entry* entry = find(letter.id, letter.timestamp);
  if (entry == nullptr || !entry->covers(letter)) return "pending";
  return entry->is_discarded ? "discarded" : entry->is_superseded ? "superseded" : "replayed";
}

Result<ReplayIndex::Entry*> ReplayIndex::find_or_add(std::string_view id, int64_t timestamp) {
  if (Entry* known = find(id, timestamp)) return known;
  if (room_ == 0)
    return fail("there are too many dead letters to keep track of; raise limits.memory");
  --room_;
  const uint64_t hash = hash_of(id, timestamp);
  auto& shard = shards_[hash % shards_.size()];
  // Grows by an eighth, since doubling would waste up to half of the memory.
  if (shard.size() == shard.capacity()) shard.reserve(shard.size() + shard.size() / 8 + 4);
  return &*shard.insert(std::ranges::lower_bound(shard, hash, {}, &Entry::hash), {hash});
}

}  // namespace penstock

#pragma once

#include "kafka/settings.h"

namespace penstock::kafka {

// How much a member asks of one broker at a time, before it is unpacked.
[[nodiscard]] size_t fetch_size_of(const Properties& connection);

// The user's properties over our tuning, and over both what the promise needs.
[[nodiscard]] Properties consumer_properties(const SourceSettings& settings);

// In a classic group, the library rejoins as soon as it sees a new partition. If a revoke is still
// being drained then, the next owner starts before the commit. So the library's own refresh of the
// metadata is off, and the member must describe the cluster this often, between rebalances.
[[nodiscard]] std::optional<Duration> own_refresh_interval(const SourceSettings& settings);

// A commit that is sent while a cooperative member rejoins is refused, and the library may then
// give up the whole assignment: before 2.10 always, and since then if the answer comes between two
// tries to join. Only its debug log tells when the member rejoins.
[[nodiscard]] bool must_watch_joins(const SourceSettings& settings);

// For a client that reads and asks, but does not join the group.
[[nodiscard]] Properties onlooker_properties(const SourceSettings& source);

// For one that wants single records. Its fetches are small even if they are highly compressed.
[[nodiscard]] Properties peeking_properties(const SourceSettings& source);

// For one that gets the group's commits even while a transaction may change them.
[[nodiscard]] Properties impatient_properties(const SourceSettings& source);

}  // namespace penstock::kafka

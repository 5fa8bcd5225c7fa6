#pragma once

#include "kafka/settings.h"

namespace penstock::kafka {

// How much a member asks of one broker at a time, before it is unpacked.
[[nodiscard]] size_t fetch_size_of(const Properties& connection);

// The user's properties over our tuning, and over both what the promise needs.
[[nodiscard]] Properties consumer_properties(const SourceSettings& settings);

// Whether the group uses the protocol from before KIP-848.
[[nodiscard]] bool is_classic(const SourceSettings& settings);

// How often `Subscriber` refreshes the metadata of a classic member, in place of the library.
[[nodiscard]] std::optional<Duration> own_refresh_interval(const SourceSettings& settings);

// For a client that reads and asks, but does not join the group.
[[nodiscard]] Properties non_member_properties(const SourceSettings& source);

// For one that wants single records. Its fetches are small even if they are highly compressed.
[[nodiscard]] Properties peeking_properties(const SourceSettings& source);

// For one that gets the group's commits even while a transaction may change them.
[[nodiscard]] Properties impatient_properties(const SourceSettings& source);

}  // namespace penstock::kafka

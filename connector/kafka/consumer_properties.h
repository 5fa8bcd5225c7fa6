#pragma once

#include "kafka/settings.h"

namespace penstock::kafka {

// How many bytes a member fetches from one broker at a time, before decompression.
[[nodiscard]] size_t fetch_size_of(const Properties& connection);

// The user's properties override Penstock's tuning. The properties that the delivery guarantee
// needs override both.
[[nodiscard]] Properties consumer_properties(const SourceSettings& settings);

// Whether the group uses the protocol from before KIP-848.
[[nodiscard]] bool is_classic(const SourceSettings& settings);

// How often `Subscriber` refreshes the metadata of a classic member, in place of the library.
[[nodiscard]] std::optional<Duration> own_refresh_interval(const SourceSettings& settings);

// For a client that reads records and offsets, but does not join the group.
[[nodiscard]] Properties non_member_properties(const SourceSettings& source);

// For a non-member that reads single records. Its fetches are so small that even highly compressed
// ones take little memory.
[[nodiscard]] Properties peeking_properties(const SourceSettings& source);

// For a non-member that reads the group's commits without waiting for open transactions.
[[nodiscard]] Properties impatient_properties(const SourceSettings& source);

}  // namespace penstock::kafka

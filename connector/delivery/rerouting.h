#pragma once

#include <string>
#include <string_view>

#include "delivery/policy.h"

// An exactly-once sink's offset passes the records that it does not get, even while another sink
// lacks them. If a changed pipeline then routes such a record to the first sink in place of the
// second, no sink would get it.
namespace penstock {

// Whether a sink that was routed as `before` may now get records that it did not.
[[nodiscard]] bool may_take_more(const Routing& before, const Routing& now, bool are_steps_same);

// The steps and the routing of all sinks, for such a sink to store with its offsets. Empty for a
// pipeline with one sink. Sinks store it, so the way it is made must never change.
[[nodiscard]] std::string routing_fingerprint(const DeliveryPolicy& policy);

// For a sink that has passed unfinished records under several routings.
[[nodiscard]] std::string with_fingerprint(std::string_view fingerprints, std::string_view added);

// What may have changed for one sink since any of the fingerprints was made.
struct Rerouting {
  bool takes_more = false;
  // It may get records in place of another sink.
  bool takes_over = false;
};
[[nodiscard]] Rerouting rerouting_since(std::string_view fingerprints, const DeliveryPolicy& policy,
                                        std::string_view sink);

}  // namespace penstock

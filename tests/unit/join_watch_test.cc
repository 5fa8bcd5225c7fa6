#include "kafka/join_watch.h"

#include "support/test.h"

namespace penstock {

TEST_CASE("commits wait for a request to join, but not for ever for one to be made", "[groups]") {
  using namespace std::chrono_literals;
  const TimePoint now = TimePoint{} + 1h;
  kafka::JoinWatch joins;
  CHECK_FALSE(joins.is_joining(now));

  joins.on_state_change("changed join state steady -> init (state up)", now);
  CHECK(joins.is_joining(now + 1s));
  CHECK_FALSE(joins.is_joining(now + 3s));
  CHECK_FALSE(joins.has_asked());

  joins.on_state_change("changed join state init -> wait-join (state up)", now);
  CHECK(joins.is_joining(now + 1h));
  CHECK(joins.has_asked());

  joins.on_state_change("changed join state wait-sync -> wait-unassign-call (state up)", now);
  CHECK_FALSE(joins.is_joining(now));
  CHECK_FALSE(joins.has_asked());
}

TEST_CASE("a join that gets no metadata is noticed, until it goes on", "[groups]") {
  using namespace std::chrono_literals;
  const TimePoint now = TimePoint{} + 1h;
  kafka::JoinWatch joins;
  CHECK_FALSE(joins.lacks_metadata(now));

  joins.on_state_change("changed join state init -> wait-metadata (state up)", now);
  CHECK_FALSE(joins.lacks_metadata(now + 1s));
  CHECK(joins.lacks_metadata(now + 5s));

  joins.on_state_change("changed join state wait-metadata -> init (state up)", now + 6s);
  CHECK_FALSE(joins.lacks_metadata(now + 1h));
}

}  // namespace penstock

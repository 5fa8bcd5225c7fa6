#pragma once

#include <functional>

#include "kafka/client.h"
#include "kafka/join_watch.h"
#include "kafka/subscription.h"

namespace penstock::kafka {

// Keeps a member's subscription up to date as topics and partitions appear. Belongs to the consumer
// thread. Only kafka/ includes this.
//
// In a classic group, librdkafka rejoins as soon as its own refresh, or a list of all topics, shows
// it a new partition. It does so even while a revoke is being drained, and the next owner then
// starts before the commit. So the member's client gets neither. It is asked only about its own
// topics, and is subscribed again when they change, which the library puts off until a rebalance
// has ended.
class Subscriber {
 public:
  // Lists all topics, through another client than the member's.
  using ListTopics = std::function<Result<Cluster>(Deadline)>;

  Subscriber(Client& member, const SourceSettings& settings, const Cluster& at_start,
             ListTopics list_topics);

  [[nodiscard]] const Subscription& subscription() const { return subscription_; }

  // Joins the group, if any of the topics exists.
  Result<> subscribe();
  // Looks for changes if that is due, and then waits up to four seconds for the brokers.
  Result<> poll();
  // When a request for metadata fails during a join, the library waits for its own next refresh,
  // which is switched off. This stands in for it.
  void resume_stalled_join(const JoinWatch& joins);

 private:
  // These two return whether anything has changed.
  bool search_topics();
  bool refresh_partitions();
  [[nodiscard]] std::map<std::string, int> counts_in(const Cluster& cluster) const;
  void schedule_search();

  Client& member_;
  ListTopics list_topics_;
  Subscription subscription_;
  // Of the subscribed topics that exist, as the member's client last saw them.
  std::map<std::string, int> partition_counts_;
  // They make a topic one of the client's own, even if the member has none of its partitions.
  std::map<std::string, Topic> handles_;
  const std::optional<Duration> refresh_interval_;
  TimePoint next_search_;
  TimePoint next_refresh_;
  TimePoint next_resume_;
};

}  // namespace penstock::kafka

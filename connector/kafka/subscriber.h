#pragma once

#include <functional>

#include "kafka/client.h"
#include "kafka/join_watch.h"
#include "kafka/subscription.h"

namespace penstock::kafka {

// Keeps a member's subscription up to date as topics and partitions appear. Belongs to the consumer
// thread. Only kafka/ includes this.
//
// In a classic group, librdkafka rejoins as soon as its own metadata refresh, or a list of all
// topics, shows a new partition. It does so even during the drain of a revoke, and the next owner
// then starts before the commit. So that refresh is off, and another client lists all topics. The
// member's client is asked only about its own topics. When they change, it subscribes again, which
// the library puts off until a rebalance has ended.
class Subscriber {
 public:
  // Lists all topics, through another client than the member's.
  using ListTopics = std::function<Result<Cluster>(Deadline)>;

  Subscriber(Client& member, const SourceSettings& settings, const Cluster& at_start,
             ListTopics list_topics);

  [[nodiscard]] const Subscription& subscription() const { return subscription_; }

  // Joins the group, if any of the topics exists.
  Result<> subscribe();
  // Gives up all partitions, with the usual drain, and joins again.
  Result<> rejoin();
  // Looks for changes if that is due, and then waits up to four seconds for the brokers.
  Result<> poll();
  // When a request for metadata fails during a join, the library waits for its own next refresh,
  // which is switched off. This call requests the metadata instead.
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
  // For each subscribed topic that exists, as the member's client last saw it.
  std::map<std::string, int> partition_counts_;
  // A handle makes `describe_own_topics` list its topic, even if the member has none of its
  // partitions.
  std::map<std::string, Topic> handles_;
  const std::optional<Duration> refresh_interval_;
  TimePoint next_search_;
  TimePoint next_refresh_;
  TimePoint next_resume_;
};

}  // namespace penstock::kafka

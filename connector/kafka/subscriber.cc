#include "kafka/subscriber.h"

#include "base/text.h"
#include "kafka/consumer_properties.h"

namespace penstock::kafka {

using namespace std::chrono_literals;

Subscriber::Subscriber(Client& member, const SourceSettings& settings, const Cluster& at_start,
                       ListTopics list_topics)
    : member_(member),
      list_topics_(std::move(list_topics)),
      subscription_(settings.topics, settings.excluded_topic),
      refresh_interval_(own_refresh_interval(settings)),
      next_refresh_(refresh_interval_ ? Clock::now() + *refresh_interval_ : TimePoint::max()) {
  subscription_.update(at_start.topics);
  partition_counts_ = counts_in(at_start);
  schedule_search();
}

Result<> Subscriber::subscribe() {
  if (subscription_.topics().empty()) return {};
  std::vector<Partition> topics;
  for (const std::string& topic : subscription_.topics())
    topics.push_back({topic, RD_KAFKA_PARTITION_UA});
  const auto error = rd_kafka_subscribe(member_.get(), to_list(topics).get());
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
    return fail("cannot join the group: {}", rd_kafka_err2str(error));
  return {};
}

Result<> Subscriber::rejoin() {
  rd_kafka_unsubscribe(member_.get());
  return subscribe();
}

Result<> Subscriber::poll() {
  const bool has_new_topics = Clock::now() >= next_search_ && search_topics();
  const bool has_other_partitions =
      (has_new_topics || Clock::now() >= next_refresh_) && refresh_partitions();
  if (has_other_partitions && partition_counts_.empty()) {
    // With no topic left there is no group to rejoin, and only the full list makes the library give
    // up the partitions. Nothing can be committed for them, so a drain does not matter.
    std::ignore = member_.describe_cluster(Clock::now() + 2s);
    return {};
  }
  return has_new_topics || has_other_partitions ? subscribe() : Result<>{};
}

void Subscriber::resume_stalled_join(const JoinWatch& joins) {
  const TimePoint now = Clock::now();
  if (now < next_resume_ || !joins.lacks_metadata(now)) return;
  std::ignore = member_.describe_cluster(now + 2s);
  next_resume_ = Clock::now() + 2s;
}

bool Subscriber::search_topics() {
  const auto cluster = list_topics_(Clock::now() + 2s);
  const bool has_new = cluster && subscription_.update(cluster->topics);
  if (has_new) {
    const auto& topics = subscription_.topics();
    member_.log().info("a topic has appeared; now reading {}",
                       join(std::vector(topics.begin(), topics.end()), ", "));
  }
  schedule_search();
  return has_new;
}

bool Subscriber::refresh_partitions() {
  if (!refresh_interval_ || subscription_.topics().empty()) return false;
  for (const std::string& name : subscription_.topics()) {
    if (!handles_[name]) handles_[name].reset(rd_kafka_topic_new(member_.get(), name.c_str(), {}));
  }
  const auto cluster = member_.describe_own_topics(Clock::now() + 2s);
  next_refresh_ = Clock::now() + *refresh_interval_;
  if (!cluster) return false;
  std::erase_if(handles_, [&](const auto& each) { return !cluster->topics.contains(each.first); });
  const auto earlier = std::exchange(partition_counts_, counts_in(*cluster));
  return partition_counts_ != earlier;
}

std::map<std::string, int> Subscriber::counts_in(const Cluster& cluster) const {
  auto counts = cluster.topics;
  std::erase_if(counts,
                [this](const auto& each) { return !subscription_.topics().contains(each.first); });
  return counts;
}

void Subscriber::schedule_search() {
  if (!subscription_.unmatched().empty()) {
    next_search_ = Clock::now() + 1s;
  } else if (subscription_.has_patterns()) {
    next_search_ = Clock::now() + std::min<Duration>(10s, refresh_interval_.value_or(10s));
  } else {
    next_search_ = TimePoint::max();
  }
}

}  // namespace penstock::kafka

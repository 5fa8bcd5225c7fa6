#include "kafka/compression.h"

#include <algorithm>

#include "base/units.h"
#include "kafka/client.h"
#include "kafka/consumer_properties.h"
#include "kafka/fetch_monitor.h"

namespace penstock::kafka {
namespace {

using namespace std::chrono_literals;

// Takes the lowest partition numbers first, which spreads the sample over the topics.
Offsets choose_sample(std::vector<Partition> partitions, const Offsets& commits) {
  constexpr size_t most_partitions = 32;
  std::ranges::stable_sort(partitions, {}, &Partition::number);
  partitions.resize(std::min(partitions.size(), most_partitions));
  Offsets sample;
  for (const Partition& partition : partitions) {
    const auto commit = commits.find(partition);
    sample[partition] = commit != commits.end() ? commit->second : RD_KAFKA_OFFSET_BEGINNING;
  }
  return sample;
}

}  // namespace

std::optional<HighCompression> HighCompression::judge(size_t ratio, const SourceSettings& source) {
  constexpr size_t harmless_peak = 256 * MiB;
  // Far below `harmless_peak`, because there is one fetch from each broker.
  constexpr size_t wanted_peak = 16 * MiB;
  const size_t peak = ratio * fetch_size_of(source.connection);
  if (peak <= harmless_peak) return std::nullopt;
  return HighCompression{ratio, peak, std::max(wanted_peak / ratio / KiB, size_t{1}) * KiB};
}

std::string HighCompression::describe() const {
  return fmt::format(
      "the records have a compression ratio of about {} to 1, so one fetch can unpack to {} MiB of "
      "memory; fetch.max.bytes: {} under source.properties lowers that",
      format_count(ratio), format_count(peak / MiB), fetch_size);
}

std::optional<HighCompression> sample_compression(const SourceSettings& source,
                                                  const std::vector<Partition>& partitions,
                                                  const Offsets& commits) {
  Offsets unseen = choose_sample(partitions, commits);
  if (unseen.empty()) return std::nullopt;
  Properties properties = peeking_properties(source);
  // The next fetch is sent only after the last one is read, so unpacked bytes are never counted for
  // the wrong fetch.
  properties["queued.min.messages"] = "1";
  FetchMonitor monitor{properties};
  const auto client =
      Client::create(RD_KAFKA_CONSUMER, properties, source.log,
                     {.configure = [&](rd_kafka_conf_t* conf) { monitor.install(conf); }});
  // The caller's own client has the same problem, and reports it.
  if (!client) return std::nullopt;
  rd_kafka_t* handle = (*client)->get();
  const Deadline deadline = Clock::now() + 2s;
  // If a partition's leader is unknown when it is assigned, the library waits half a second.
  std::map<std::string, Topic> topics;
  for (const auto& [partition, offset] : unseen) {
    Topic& topic = topics[partition.topic];
    if (!topic) topic.reset(rd_kafka_topic_new(handle, partition.topic.c_str(), nullptr));
  }
  if (std::ranges::any_of(topics, [](const auto& each) { return each.second != nullptr; }))
    std::ignore = (*client)->describe_own_topics(deadline);
  rd_kafka_assign(handle, to_list(unseen).get());
  while (!unseen.empty() && Clock::now() < deadline) {
    size_t taken = 0;
    std::vector<Partition> seen;
    for (int wait_ms = 20; taken < 64 * MiB; wait_ms = 0) {
      const KafkaMessage message{rd_kafka_consumer_poll(handle, wait_ms)};
      if (!message) break;
      if (message->rkt != nullptr) {
        Partition partition{rd_kafka_topic_name(message->rkt), message->partition};
        if (unseen.erase(partition) > 0) seen.push_back(std::move(partition));
      }
      const size_t size =
          message->err == RD_KAFKA_RESP_ERR_NO_ERROR ? message->key_len + message->len : 0;
      monitor.note_unpacked(size);
      taken += sizeof(Message) + size;
    }
    monitor.end_round();
    // A small fetch has room for only one partition's batch, so the others must get their turn.
    if (!seen.empty()) rd_kafka_pause_partitions(handle, to_list(seen).get());
    wake_fetching(handle);
  }
  return HighCompression::judge(monitor.largest_round().ratio(), source);
}

}  // namespace penstock::kafka

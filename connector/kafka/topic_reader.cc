#include "kafka/topic_reader.h"

#include <thread>

#include "base/units.h"
#include "kafka/client.h"
#include "kafka/consumer_properties.h"
#include "kafka/fetcher.h"
#include "kafka/starts.h"
#include "kafka/subscription.h"

namespace penstock::kafka {
namespace {

Deadline soon() { return Clock::now() + std::chrono::seconds{10}; }

}  // namespace

TopicReader::TopicReader(SourceSettings source) : source_(std::move(source)) {}
TopicReader::~TopicReader() = default;

Result<std::unique_ptr<TopicReader>> TopicReader::open(const SourceSettings& source) {
  std::unique_ptr<TopicReader> reader{new TopicReader{source}};
  auto client = Client::create(RD_KAFKA_CONSUMER, non_member_properties(source), source.log, {});
  if (!client) return std::unexpected(client.error());
  reader->client_ = std::move(*client);
  if (source.commits_in_transactions) {
    client = Client::create(RD_KAFKA_CONSUMER, impatient_properties(source), source.log, {});
    if (!client) return std::unexpected(client.error());
    reader->impatient_client_ = std::move(*client);
  }
  if (auto connected = reader->refresh(); !connected) return std::unexpected(connected.error());
  return reader;
}

Admin TopicReader::admin() {
  return {*client_, soon(), std::bind_front(&TopicReader::commit_metadata, this)};
}

Client& TopicReader::commit_reader() const {
  return impatient_client_ ? *impatient_client_ : *client_;
}

Result<Client*> TopicReader::record_reader(size_t most_of_each) {
  if (most_of_each > 1) return client_.get();
  if (!peeking_client_) {
    auto client = Client::create(RD_KAFKA_CONSUMER, peeking_properties(source_), source_.log, {});
    if (!client) return std::unexpected(client.error());
    peeking_client_ = std::move(*client);
  }
  return peeking_client_.get();
}

Result<MetadataByPartition> TopicReader::commit_metadata(const std::vector<Partition>& partitions) {
  const auto origins =
      to_result(GroupHistory{Positions{commit_reader(), source_}}.read(partitions, soon()));
  if (!origins) return std::unexpected(origins.error());
  MetadataByPartition metadata;
  for (const Partition& partition : partitions)
    metadata[partition] = origins->metadata_for(partition);
  return metadata;
}

Result<> TopicReader::refresh() {
  auto cluster = client_->connect(soon());
  if (!cluster) return std::unexpected(cluster.error());
  cluster_ = std::move(*cluster);
  return {};
}

Result<std::vector<Partition>> TopicReader::partitions() const {
  Subscription subscription{source_.topics, source_.excluded_topic};
  subscription.update(cluster_.topics);
  if (const auto absences = subscription.absences(cluster_.topics); !absences.empty())
    return std::unexpected(absences.front());
  return subscription.partitions(cluster_.topics);
}

std::vector<Partition> TopicReader::partitions(const std::string& topic) const {
  const auto found = cluster_.topics.find(topic);
  std::vector<Partition> all;
  for (int number = 0; found != cluster_.topics.end() && number < found->second; ++number)
    all.push_back({topic, number});
  return all;
}

Result<Offsets> TopicReader::beginnings(const std::vector<Partition>& partitions) {
  return to_result(Positions{*client_, source_}.beginnings(partitions, soon()));
}

Result<Offsets> TopicReader::ends(const std::vector<Partition>& partitions) {
  return to_result(Positions{*client_, source_}.ends(partitions, soon()));
}

Result<std::pair<Offsets, Offsets>> TopicReader::bounds(const std::vector<Partition>& partitions) {
  auto first = beginnings(partitions);
  auto last = first ? ends(partitions) : first;
  if (!last) return std::unexpected(last.error());
  return std::pair{std::move(*first), std::move(*last)};
}

Result<Offsets> TopicReader::at_time(const std::vector<Partition>& partitions, UnixMillis time) {
  return to_result(Positions{*client_, source_}.at_time(partitions, time, soon()));
}

Result<Offsets> TopicReader::commits(const std::vector<Partition>& partitions) {
  return to_result(Positions{commit_reader(), source_}.commits(partitions, soon()));
}

Result<Offsets> TopicReader::starts(const std::vector<Partition>& partitions) {
  GroupHistory history{Positions{commit_reader(), source_}};
  auto starts = find_starts({*client_, source_}, history, partitions, soon());
  if (!starts) return std::unexpected(starts.error().message);
  return std::move(starts->all);
}

Result<TopicReader::FirstStarts> TopicReader::first_starts(
    const std::vector<Partition>& partitions) {
  GroupHistory history{Positions{commit_reader(), source_}};
  auto starts = to_result(find_first_starts({*client_, source_}, history, partitions, soon()));
  if (!starts) return std::unexpected(starts.error());
  return FirstStarts{std::move(starts->all), std::move(starts->added)};
}

Result<> TopicReader::read(const Offsets& from, const Offsets& until, const Visit& visit,
                           size_t most_of_each) {
  Offsets unread = from;
  std::erase_if(unread, [&](const auto& each) { return each.second >= until.at(each.first); });
  if (unread.empty()) return {};
  const auto reader = record_reader(most_of_each);
  if (!reader) return std::unexpected(reader.error());
  rd_kafka_t* handle = (*reader)->get();
  std::map<Partition, size_t> counts;
  std::string complaint = "the brokers send nothing";
  Fetcher fetcher{handle, [&](const rd_kafka_message_t& error, const Partition*) {
                    complaint = rd_kafka_message_errstr(&error);
                  }};
  for (const auto& [partition, offset] : unread) fetcher.add(partition, offset);
  const PartitionList all = to_list(unread);
  rd_kafka_assign(handle, all.get());
  bool goes_on = true;
  for (Deadline deadline = soon(); goes_on && !unread.empty() && Clock::now() < deadline;) {
    const auto chunks = fetcher.read(MiB);
    if (chunks.empty()) std::this_thread::sleep_for(std::chrono::milliseconds{2});
    for (const auto& chunk : chunks) {
      const Offset end = until.at(chunk->partition);
      size_t& count = counts[chunk->partition];
      for (const Message& message : chunk->messages)
        goes_on = goes_on && (message.offset >= end || ++count > most_of_each || visit(message));
      if ((chunk->end >= end || count >= most_of_each) && unread.erase(chunk->partition) > 0)
        fetcher.set_paused(chunk->partition, true);
      deadline = soon();
    }
  }
  rd_kafka_assign(handle, nullptr);
  // Resuming also waits until the partitions have stopped. A stop detaches a partition from its
  // queue, so a late stop would detach it from the next read's queue.
  rd_kafka_resume_partitions(handle, all.get());
  if (!goes_on || unread.empty()) return {};
  return fail("cannot read {}: {}", to_string(unread.begin()->first), complaint);
}

}  // namespace penstock::kafka

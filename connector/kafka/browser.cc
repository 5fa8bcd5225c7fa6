#include "kafka/browser.h"

#include <thread>

#include "base/units.h"
#include "kafka/client.h"
#include "kafka/consumer_properties.h"
#include "kafka/fetcher.h"
#include "kafka/positions.h"
#include "kafka/subscription.h"

namespace penstock::kafka {
namespace {

Deadline soon() { return Clock::now() + std::chrono::seconds{10}; }

}  // namespace

Browser::Browser(SourceSettings source, std::unique_ptr<Client> client)
    : source_(std::move(source)), client_(std::move(client)) {}

Browser::~Browser() = default;

Result<std::unique_ptr<Browser>> Browser::open(const SourceSettings& source) {
  auto client = Client::create(RD_KAFKA_CONSUMER, onlooker_properties(source), {});
  if (!client) return std::unexpected(client.error());
  auto cluster = (*client)->connect(soon());
  if (!cluster) return std::unexpected(cluster.error());
  std::unique_ptr<Browser> browser{new Browser{source, std::move(*client)}};
  browser->topics_ = std::move(cluster->topics);
  return browser;
}

Result<std::vector<Partition>> Browser::partitions() const {
  Subscription subscription{source_.topics, source_.excluded_topic};
  subscription.update(topics_);
  if (const auto absences = subscription.absences(topics_); !absences.empty())
    return std::unexpected(absences.front());
  return subscription.partitions(topics_);
}

Result<Offsets> Browser::beginnings(const std::vector<Partition>& partitions) {
  return to_result(Positions{*client_, source_}.beginnings(partitions, soon()));
}

Result<Offsets> Browser::ends(const std::vector<Partition>& partitions) {
  return to_result(Positions{*client_, source_}.ends(partitions, soon()));
}

Result<Offsets> Browser::starts(const std::vector<Partition>& partitions) {
  auto starts = Positions{*client_, source_}.starts(partitions, soon());
  if (!starts) return std::unexpected(starts.error().message);
  return std::move(starts->all);
}

Result<> Browser::read(const Offsets& from, const Offsets& until,
                       const std::function<bool(const Message&)>& visit) {
  Offsets unread = from;
  std::erase_if(unread, [&](const auto& each) { return each.second >= until.at(each.first); });
  std::string complaint = "the brokers send nothing";
  Fetcher fetcher{client_->get(), [&](const rd_kafka_message_t& error, const Partition*, Offset) {
                    complaint = rd_kafka_message_errstr(&error);
                  }};
  for (const auto& [partition, offset] : unread) fetcher.add(partition, offset);
  const PartitionList all = to_list(unread);
  rd_kafka_assign(client_->get(), all.get());
  bool goes_on = true;
  for (Deadline deadline = soon(); goes_on && !unread.empty() && Clock::now() < deadline;) {
    const auto chunks = fetcher.read(MiB);
    if (chunks.empty()) std::this_thread::sleep_for(std::chrono::milliseconds{2});
    for (const auto& chunk : chunks) {
      const Offset end = until.at(chunk->partition);
      for (const Message& message : chunk->messages)
        goes_on = goes_on && (message.offset >= end || visit(message));
      if (chunk->end >= end && unread.erase(chunk->partition) > 0)
        fetcher.set_paused(chunk->partition, true);
      deadline = soon();
    }
  }
  fetcher.remove(to_partitions(all.get()));
  rd_kafka_assign(client_->get(), nullptr);
  if (!goes_on || unread.empty()) return {};
  return fail("cannot read {}: {}", to_string(unread.begin()->first), complaint);
}

}  // namespace penstock::kafka

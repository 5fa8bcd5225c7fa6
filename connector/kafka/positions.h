#pragma once

#include <expected>

#include "kafka/client.h"
#include "kafka/commit_metadata.h"

namespace penstock::kafka {

// Asks the brokers for offsets. Each call waits for its answer. Only kafka/ includes this.
class Positions {
 public:
  struct Error {
    std::string message;
    // Asking again will not help.
    bool is_final = false;
  };
  template <class T>
  using Answer = std::expected<T, Error>;

  Positions(Client& client, const SourceSettings& settings)
      : client_(client), settings_(settings) {}

  [[nodiscard]] const SourceSettings& settings() const { return settings_; }

  Answer<Cluster> cluster(Deadline deadline);

  // These two leave out the partitions that have no commit.
  Answer<Commits> commits_with_metadata(const std::vector<Partition>& partitions,
                                        Deadline deadline);
  Answer<Offsets> commits(const std::vector<Partition>& partitions, Deadline deadline);
  Answer<Offsets> beginnings(const std::vector<Partition>& partitions, Deadline deadline);
  Answer<Offsets> ends(const std::vector<Partition>& partitions, Deadline deadline);

  // The offset of each partition's first record from that time on, or else its end.
  Answer<Offsets> at_time(const std::vector<Partition>& partitions, UnixMillis time,
                          Deadline deadline);

 private:
  Answer<Offsets> look_up(const std::vector<Partition>& partitions, int64_t time,
                          Deadline deadline);
  Answer<void> check(rd_kafka_resp_err_t error, const PartitionList& list);

  Client& client_;
  const SourceSettings& settings_;
};

template <class T>
Result<T> to_result(Positions::Answer<T> answer) {
  if (!answer) return fail("cannot read offsets from Kafka: {}", answer.error().message);
  return std::move(*answer);
}

}  // namespace penstock::kafka

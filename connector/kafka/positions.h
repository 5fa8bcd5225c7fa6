#pragma once

#include <expected>

#include <set>
#include "kafka/client.h"

namespace penstock::kafka {

// Asks the brokers for offsets, and works out where newly assigned partitions start. Each call
// waits for its answer. Only kafka/ includes this.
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

  // Leaves out the partitions that have none.
  Answer<Offsets> commits(const std::vector<Partition>& partitions, Deadline deadline);
  Answer<Offsets> beginnings(const std::vector<Partition>& partitions, Deadline deadline);
  Answer<Offsets> ends(const std::vector<Partition>& partitions, Deadline deadline);

  // Of the first records from that time on, or else the ends.
  Answer<Offsets> at_time(const std::vector<Partition>& partitions, UnixMillis time,
                          Deadline deadline);

  struct Starts {
    Offsets all;
    // Those that `start_from` or `out_of_range` chose.
    Offsets chosen;
    // Those that `out_of_range` chose.
    std::set<Partition> expired;
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
  };
  Answer<Starts> starts(const std::vector<Partition>& partitions, Deadline deadline);

  // Why `offset` cannot be read, with how many records are gone, and the remedy.
  std::string explain_out_of_range(const Partition& partition, Offset offset);

 private:
  Answer<Offsets> look_up(const std::vector<Partition>& partitions, int64_t time,
                          Deadline deadline);
  Answer<Offsets> choose(const std::vector<Partition>& partitions, Reset reset, Deadline deadline);
  Answer<Offsets> to_answer(rd_kafka_resp_err_t error, const PartitionList& list);
  Answer<void> reset_expired(Starts& starts, const std::vector<Partition>& partitions,
                             Deadline deadline);

  Client& client_;
  const SourceSettings& settings_;
};

inline Result<Offsets> to_result(Positions::Answer<Offsets> answer) {
  if (!answer) return fail("cannot read offsets from Kafka: {}", answer.error().message);
  return std::move(*answer);
}

}  // namespace penstock::kafka

#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "base/record_reader.h"
#include "kafka/producer.h"

namespace penstock::cli {

// Produces records to partition 0 of a topic on the embedded broker. That keeps only a few
// megabytes, so the feeder stays a little ahead of the commits, whatever the input's length.
class Feeder {
 public:
  Feeder(const kafka::Properties& connection, const Logger& log, std::string topic)
      : producer_(connection, log), topic_(std::move(topic)) {}

  // Returns once every record is committed.
  Result<> feed(RecordReader& reader);

  // From any thread.
  void note_commit(Offset offset);
  [[nodiscard]] Offset produced();
  [[nodiscard]] Offset committed();

 private:
  Result<> send(const std::vector<std::string>& lines, size_t bytes);
  void wait_for_room(size_t bytes);

  kafka::Producer producer_;
  std::string topic_;
  std::mutex mutex_;
  std::condition_variable commit_moved_;
  Offset produced_ = 0;
  Offset committed_ = 0;
  // The end and the size of each batch that is not committed.
  std::deque<std::pair<Offset, size_t>> backlog_;
  size_t backlog_bytes_ = 0;
};

}  // namespace penstock::cli

#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <set>

#include "kafka/admin.h"
#include "kafka/cluster.h"

namespace penstock::kafka {

// Reads the source's cluster without joining the group, and commits nothing. Each call waits for
// its answer, and gives up after ten seconds without one. Used by one thread.
class TopicReader {
 public:
  using Visit = std::function<bool(const Message&)>;

  [[nodiscard]] static Result<std::unique_ptr<TopicReader>> open(const SourceSettings& source);
  ~TopicReader();

  [[nodiscard]] const SourceSettings& source() const { return source_; }
  // Use the result for one request only, since its deadline starts now.
  [[nodiscard]] Admin admin();

  // As of open() or refresh().
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  Result<> refresh();

  // The partitions of the source's topics. A topic that does not exist is an error.
  [[nodiscard]] Result<std::vector<Partition>> partitions() const;
  // None if the topic does not exist.
  [[nodiscard]] std::vector<Partition> partitions(const std::string& topic) const;

  Result<Offsets> beginnings(const std::vector<Partition>& partitions);
  // Under `read_committed`, the last stable offsets.
  Result<Offsets> ends(const std::vector<Partition>& partitions);
  // The beginnings and the ends. The ends are read last.
  Result<std::pair<Offsets, Offsets>> bounds(const std::vector<Partition>& partitions);
  // The offset of each partition's first record from that time on, or else its end.
  Result<Offsets> at_time(const std::vector<Partition>& partitions, UnixMillis time);
  // The group's commits. Leaves out the partitions that have none.
  Result<Offsets> commits(const std::vector<Partition>& partitions);
  // Where the group would start, by its commits and the source's settings.
  Result<Offsets> starts(const std::vector<Partition>& partitions);
  struct FirstStarts {
    Offsets offsets;
    // The partitions that are younger than the group, so that `start_from` does not apply.
    std::set<Partition> added;
  };
  // As starts(), for partitions that have no commit. With `start_from: error`, returns their
  // beginnings.
  Result<FirstStarts> first_starts(const std::vector<Partition>& partitions);

  // Gives `visit` each partition's records from `from` up to `until`, in order, but no more than
  // `most_of_each`, for as long as it returns true. `visit` must not read with this reader.
  Result<> read(const Offsets& from, const Offsets& until, const Visit& visit,
                size_t most_of_each = std::numeric_limits<size_t>::max());

 private:
  explicit TopicReader(SourceSettings source);
  [[nodiscard]] Client& commit_reader() const;
  Result<Client*> record_reader(size_t most_of_each);
  Result<MetadataByPartition> commit_metadata(const std::vector<Partition>& partitions);

  SourceSettings source_;
  std::unique_ptr<Client> client_;
  // Null unless a sink commits the group's offsets in transactions.
  std::unique_ptr<Client> impatient_client_;
  // Made when it is first needed.
  std::unique_ptr<Client> peeking_client_;
  Cluster cluster_;
};

}  // namespace penstock::kafka

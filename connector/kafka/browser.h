#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "kafka/settings.h"
#include "record/message.h"

namespace penstock::kafka {

class Client;

// Reads the source's cluster without joining the group, and commits nothing. Each call waits for
// its answer, and gives up after ten seconds without one. Used by one thread.
class Browser {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Browser>> open(const SourceSettings& source);
  ~Browser();

  // Of the source's topics. A topic that does not exist is an error.
  [[nodiscard]] Result<std::vector<Partition>> partitions() const;

  Result<Offsets> beginnings(const std::vector<Partition>& partitions);
  Result<Offsets> ends(const std::vector<Partition>& partitions);
  // Where the group would start, by its commits and the source's settings.
  Result<Offsets> starts(const std::vector<Partition>& partitions);

  // Gives `visit` each partition's records from `from` up to `until`, in order, for as long as it
  // returns true.
  Result<> read(const Offsets& from, const Offsets& until,
                const std::function<bool(const Message&)>& visit);

 private:
  Browser(SourceSettings source, std::unique_ptr<Client> client);

  SourceSettings source_;
  std::unique_ptr<Client> client_;
  // The number of partitions of each.
  std::map<std::string, int> topics_;
};

}  // namespace penstock::kafka

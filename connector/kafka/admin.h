#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "kafka/commit_metadata.h"
#include "kafka/settings.h"
#include "record/message.h"

namespace penstock::kafka {

class Client;

struct GroupMember {
  std::string id;
  std::string client_id;
  // Empty unless the member is static.
  std::string instance_id;
  std::string host;
  std::vector<Partition> partitions;
};

struct Group {
  // Null if there is none.
  [[nodiscard]] const GroupMember* owner_of(const Partition& partition) const;

  // As Kafka says it, such as Stable or Empty.
  std::string state;
  std::string assignor;
  bool is_classic = true;
  std::vector<GroupMember> members;
};

struct NewTopic {
  std::string name;
  // -1 means the broker's default.
  int partitions = -1;
  Properties config;
};

// Kafka's administrative requests. The client must outlive this object. Each call waits for its
// answer, up to the deadline.
class Admin {
 public:
  // Gives the metadata for commits of these partitions.
  using FindMetadata = std::function<Result<MetadataByPartition>(const std::vector<Partition>&)>;

  Admin(Client& client, Deadline deadline, FindMetadata find_metadata = {})
      : client_(client), deadline_(deadline), find_metadata_(std::move(find_metadata)) {}

  // librdkafka can abort when the coordinator goes away during one of these two, so a running
  // member never calls them.
  Result<Group> describe_group(const std::string& group);
  // Kafka refuses this request while the group has members.
  Result<> set_commits(const std::string& group, const Offsets& offsets);

  // These two return no settings if this user may not read them.
  Result<Properties> topic_settings(const std::string& topic);
  Result<Properties> broker_settings(int broker);

  // Also true if this user may not read the topic's settings.
  Result<bool> may_be_compacted(const std::string& topic);

  // Empty if the library or the broker cannot tell.
  std::optional<bool> may_write(const std::string& topic);

  // Creates the topic with up to three replicas. It is no error if the topic exists. With
  // `only_asks`, the broker only validates the request.
  Result<> create_topic(const NewTopic& topic, bool only_asks = false);

 private:
  Client& client_;
  Deadline deadline_;
  FindMetadata find_metadata_;
};

}  // namespace penstock::kafka

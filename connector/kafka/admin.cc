#include "kafka/admin.h"

#include <algorithm>

#include "kafka/client.h"
#include "kafka/commit_list.h"

namespace penstock::kafka {
namespace {

using Event = Handle<rd_kafka_event_t, rd_kafka_event_destroy>;

// One request, from its options to its answer.
class Request {
 public:
  Request(Client& client, Deadline deadline)
      : client_(client),
        deadline_(deadline),
        options_(rd_kafka_AdminOptions_new(client.get(), RD_KAFKA_ADMIN_OP_ANY)),
        answers_(rd_kafka_queue_new(client.get())) {
    rd_kafka_AdminOptions_set_request_timeout(options(), milliseconds_until(deadline), nullptr, 0);
  }

  [[nodiscard]] rd_kafka_AdminOptions_t* options() const { return options_.get(); }

  // `call` is a function of the library that takes an array of one subject.
  template <class Call, class Subject>
  Result<Event> send(Call call, Subject subject) {
    call(client_.get(), &subject, 1, options(), answers_.get());
    return answer();
  }

  [[nodiscard]] rd_kafka_queue_t* queue() const { return answers_.get(); }
  Result<Event> answer() {
    Event event{rd_kafka_queue_poll(queue(), milliseconds_until(deadline_))};
    const auto error = event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return std::unexpected(client_.explain(error));
    return event;
  }

 private:
  Client& client_;
  Deadline deadline_;
  Handle<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options_;
  Queue answers_;
};

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

GroupMember to_member(const rd_kafka_MemberDescription_t* member) {
  const auto* partitions =
      rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member));
  const std::string host = text_of(rd_kafka_MemberDescription_host(member));
  return {text_of(rd_kafka_MemberDescription_consumer_id(member)),
          text_of(rd_kafka_MemberDescription_client_id(member)),
          text_of(rd_kafka_MemberDescription_group_instance_id(member)),
          host.substr(host.starts_with('/') ? 1 : 0),
          partitions != nullptr ? to_partitions(partitions) : std::vector<Partition>{}};
}

Result<Properties> settings_of(Request request, rd_kafka_ResourceType_t type,
                               const std::string& name) {
  const Handle<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> subject{
      rd_kafka_ConfigResource_new(type, name.c_str())};
  const auto answer = request.send(rd_kafka_DescribeConfigs, subject.get());
  if (!answer) return std::unexpected(answer.error());
  size_t count = 0;
  const auto* resource = *rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(answer->get()), &count);
  const auto* entries = rd_kafka_ConfigResource_configs(resource, &count);
  Properties settings;
  for (const auto* entry : std::span{entries, count})
    settings[rd_kafka_ConfigEntry_name(entry)] = text_of(rd_kafka_ConfigEntry_value(entry));
  return settings;
}

}  // namespace

const GroupMember* Group::owner_of(const Partition& partition) const {
  const auto found = std::ranges::find_if(members, [&](const GroupMember& member) {
    return std::ranges::binary_search(member.partitions, partition);
  });
  return found == members.end() ? nullptr : &*found;
}

Result<Group> Admin::describe_group(const std::string& group) {
  const auto answer =
      Request{client_, deadline_}.send(rd_kafka_DescribeConsumerGroups, group.c_str());
  if (!answer) return fail(R"(cannot describe group "{}": {})", group, answer.error());
  size_t count = 0;
  const auto* found = *rd_kafka_DescribeConsumerGroups_result_groups(
      rd_kafka_event_DescribeConsumerGroups_result(answer->get()), &count);
  if (const auto* error = rd_kafka_ConsumerGroupDescription_error(found)) {
    if (rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) return Group{"Dead"};
    return fail(R"(cannot describe group "{}": {})", group, rd_kafka_error_string(error));
  }
  Group described{
      rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupDescription_state(found)),
      text_of(rd_kafka_ConsumerGroupDescription_partition_assignor(found))};
#if RD_KAFKA_VERSION >= 0x020c0000
  described.is_classic =
      rd_kafka_ConsumerGroupDescription_type(found) != RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
#endif
  for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(found); ++i) {
    described.members.push_back(to_member(rd_kafka_ConsumerGroupDescription_member(found, i)));
    std::ranges::sort(described.members.back().partitions);
  }
  return described;
}

Result<> Admin::set_commits(const std::string& group, const Offsets& offsets) {
  const auto metadata =
      find_metadata_ ? find_metadata_(partitions_of(offsets)) : MetadataByPartition{};
  if (!metadata) return std::unexpected(metadata.error());
  const Handle<rd_kafka_AlterConsumerGroupOffsets_t, rd_kafka_AlterConsumerGroupOffsets_destroy>
      subject{rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(),
                                                     to_commit_list(offsets, *metadata).get())};
  const auto answer =
      Request{client_, deadline_}.send(rd_kafka_AlterConsumerGroupOffsets, subject.get());
  if (!answer) return std::unexpected(answer.error());
  size_t count = 0;
  const auto* result = *rd_kafka_AlterConsumerGroupOffsets_result_groups(
      rd_kafka_event_AlterConsumerGroupOffsets_result(answer->get()), &count);
  const auto error = first_error(rd_kafka_error_code(rd_kafka_group_result_error(result)),
                                 rd_kafka_group_result_partitions(result));
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  return std::unexpected(client_.explain(error));
}

Result<Properties> Admin::topic_settings(const std::string& topic) {
  return settings_of({client_, deadline_}, RD_KAFKA_RESOURCE_TOPIC, topic);
}

Result<Properties> Admin::broker_settings(int broker) {
  return settings_of({client_, deadline_}, RD_KAFKA_RESOURCE_BROKER, std::to_string(broker));
}

Result<bool> Admin::may_be_compacted(const std::string& topic) {
  auto settings = topic_settings(topic);
  if (!settings) return std::unexpected(settings.error());
  return settings->empty() || (*settings)["cleanup.policy"].contains("compact");
}

std::optional<bool> Admin::may_write([[maybe_unused]] const std::string& topic) {
#if RD_KAFKA_VERSION >= 0x02030000
  Request request{client_, deadline_};
  const KafkaError refused{
      rd_kafka_AdminOptions_set_include_authorized_operations(request.options(), 1)};
  const char* name = topic.c_str();
  const Handle<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> topics{
      rd_kafka_TopicCollection_of_topic_names(&name, 1)};
  rd_kafka_DescribeTopics(client_.get(), topics.get(), request.options(), request.queue());
  const auto answer = request.answer();
  if (refused || !answer) return std::nullopt;
  size_t count = 0;
  const auto* found = *rd_kafka_DescribeTopics_result_topics(
      rd_kafka_event_DescribeTopics_result(answer->get()), &count);
  if (const auto* allowed = rd_kafka_TopicDescription_authorized_operations(found, &count))
    return std::count(allowed, allowed + count, RD_KAFKA_ACL_OPERATION_WRITE) > 0;
#endif
  return std::nullopt;
}

Result<> Admin::create_topic(const NewTopic& topic, bool only_asks) {
  const auto cluster = client_.connect(deadline_);
  if (!cluster) return std::unexpected(cluster.error());
  ErrorText text{};
  const int replicas = static_cast<int>(std::min<size_t>(cluster->brokers.size(), 3));
  const Handle<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> subject{rd_kafka_NewTopic_new(
      topic.name.c_str(), topic.partitions, replicas, text.data(), text.size())};
  if (!subject) return std::unexpected(text.data());
  for (const auto& [name, value] : topic.config)
    rd_kafka_NewTopic_set_config(subject.get(), name.c_str(), value.c_str());

  Request request{client_, deadline_};
  rd_kafka_AdminOptions_set_validate_only(request.options(), only_asks ? 1 : 0, nullptr, 0);
  const auto answer = request.send(rd_kafka_CreateTopics, subject.get());
  if (!answer) return std::unexpected(answer.error());
  size_t count = 0;
  const auto* result = *rd_kafka_CreateTopics_result_topics(
      rd_kafka_event_CreateTopics_result(answer->get()), &count);
  const auto error = rd_kafka_topic_result_error(result);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
    return {};
  const char* reason = rd_kafka_topic_result_error_string(result);
  return fail("{}", reason != nullptr ? reason : rd_kafka_err2str(error));
}

}  // namespace penstock::kafka

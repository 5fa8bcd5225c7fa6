#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/offline.h"

// The real Kafka of the test services. Each function throws if the broker refuses.
namespace penstock::broker {

void create_topic(const std::string& topic, int partitions = 1,
                  const std::map<std::string, std::string>& config = {});
void add_partitions(const std::string& topic, int total);
void delete_topic(const std::string& topic);
void delete_records(const std::string& topic, Offset below);
bool has_topic(const std::string& topic);

void produce(const std::string& topic, const std::vector<TestRecord>& records);
void produce_in_transaction(const std::string& topic, const std::vector<TestRecord>& records,
                            bool commits);
// As a member does that dies just before it commits a transaction.
void leave_commit_open(const std::string& transactional_id, const std::string& group,
                       const std::string& topic, Offset offset);
// All there is, or nothing if the topic is missing.
std::vector<TestRecord> consume(const std::string& topic);

// For each partition; -1 where there is none.
std::vector<Offset> commits(const std::string& group, const std::string& topic);
void commit(const std::string& group, const std::string& topic, Offset offset);
// Whether every member has taken up the group's latest rebalance.
bool is_stable(const std::string& group);

// What one of Kafka's own tools prints.
std::string tool(const std::string& name, const std::vector<std::string>& arguments);

}  // namespace penstock::broker

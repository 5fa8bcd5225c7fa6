#pragma once

#include "base/findings.h"
#include "checks/lag_report.h"
#include "pipeline/plan.h"

namespace penstock {

// None of these checks changes anything in Kafka.

// Tries the addresses that the brokers advertise.
void check_brokers(const kafka::Cluster& cluster, Findings& findings);
void check_topics(kafka::TopicReader& reader, const LagSample& sample, Findings& findings);
void check_group(kafka::TopicReader& reader, const LagSample& sample, Findings& findings);
void check_dead_letters(const Plan& plan, kafka::TopicReader& reader, Findings& findings);

}  // namespace penstock

#include "checks/kafka_checks.h"

#include <algorithm>
#include <future>

#include "base/network.h"
#include "base/text.h"
#include "base/units.h"
#include "kafka/compression.h"
#include "kafka/producer.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;
using kafka::Lag;
using kafka::Reset;

// Empty if the setting cannot be read, or is negative, which means "no limit".
std::optional<int64_t> number_in(const Result<kafka::Properties>& settings,
                                 const std::string& name) {
  const auto number =
      settings && settings->contains(name) ? parse_integer(settings->at(name)) : std::nullopt;
  return number >= 0 ? number : std::nullopt;
}

template <class Condition>
std::vector<Partition> partitions_where(std::span<const Lag> lags, const Condition& holds) {
  std::vector<Partition> found;
  for (const Lag& lag : lags) {
    if (holds(lag)) found.push_back(lag.partition);
  }
  return found;
}

void check_topic(kafka::TopicReader& reader, std::span<const Lag> lags, Findings& findings) {
  const std::string& topic = lags.front().partition.topic;
  findings.ok(R"("{}" has {})", topic, count_of(lags.size(), "partition"));
  const auto outside = partitions_where(
      lags, [](const Lag& lag) { return lag.gone() > 0 || lag.position > lag.end; });
  if (!outside.empty() && reader.source().out_of_range == Reset::error) {
    findings.fail(
        "the log no longer holds the commits of {}; run penstock offsets reset, or set "
        "source.out_of_range",
        to_string(outside));
  } else if (!outside.empty()) {
    findings.warn(
        "the log no longer holds the commits of {}, so source.out_of_range will move them",
        to_string(outside));
  }
  auto settings = reader.admin().topic_settings(topic);
  const bool deletes = !settings || (*settings)["cleanup.policy"] != "compact";
  const auto retention = number_in(settings, "retention.ms");
  const auto endangered = partitions_where(lags, [&](const Lag& lag) {
    const bool is_old = retention && lag.age.count() > *retention / 4 * 3;
    const bool is_first =
        lag.beginning > 0 && lag.position - lag.beginning < (lag.end - lag.beginning) / 10;
    return deletes && lag.committed && lag.records() > 0 && lag.gone() == 0 && (is_old || is_first);
  });
  if (endangered.empty()) return;
  findings.warn(
      "the commits of {} are close to the log's start, so retention may remove records "
      "before they are read; catch up, or raise the topic's retention",
      to_string(endangered));
}

void check_start(const kafka::SourceSettings& source, const LagSample& sample, Findings& findings) {
  if (const auto added = partitions_where(sample.lags, std::mem_fn(&Lag::is_added)); !added.empty())
    findings.ok("it will read {}, created after its first start, from the beginning",
                to_string(added));
  const auto fresh =
      partitions_where(sample.lags, [](const Lag& lag) { return !lag.committed && !lag.is_added; });
  if (fresh.empty()) return;
  if (source.start_from == Reset::error) {
    findings.fail("it has no commit for {}, and source.start_from is error; check the group's name",
                  to_string(fresh));
  } else if (source.start_from == Reset::latest) {
    findings.warn(
        "it has no commit for {} and starts at latest, so it will never read what is "
        "there now; to read that, set source.start_from: earliest",
        to_string(fresh));
  } else {
    findings.ok("it has no commit for {}, and starts at {}", to_string(fresh),
                source.start_from == Reset::time ? format_time(source.start_time) : "earliest");
  }
}

// Kafka does not say how long a group has been empty, so the age of its unread records serves as an
// estimate.
void check_expiry(kafka::TopicReader& reader, const LagSample& sample, Findings& findings) {
  Duration idle{-1};
  for (const Lag& lag : sample.lags) idle = lag.committed ? std::max(idle, lag.age) : idle;
  if (!sample.group.members.empty() || idle < 0ms) return;
  const auto minutes =
      number_in(reader.admin().broker_settings(reader.cluster().brokers.begin()->first),
                "offsets.retention.minutes");
  const Duration kept = minutes ? std::chrono::minutes{*minutes} : Duration{7 * 24h};
  if (idle < kept / 2) return;
  findings.warn(
      "it has no member, and records have waited for {}. Kafka forgets its commits {} "
      "after the last member left, and start_from then applies; start a member",
      format_span(idle), format_duration(kept));
}

void check_protocol(const kafka::SourceSettings& source, const kafka::Group& group,
                    Findings& findings) {
  const auto strategy = source.membership.find("partition.assignment.strategy");
  const std::string own = strategy != source.membership.end() ? strategy->second : "";
  const std::string live = group.is_classic && !group.members.empty() ? group.assignor : "";
  if (!own.empty() && !live.empty() && own != live) {
    findings.fail(
        "its members use the assignor {}, and this file uses {}; set the same "
        "source.assignor, or stop them first",
        live, own);
  }
  const std::string& used = live.empty() ? own : live;
  if (used != "range" && used != "roundrobin") return;
  findings.warn(
      "it rebalances eagerly ({}), so all members stop whenever one comes or goes; use "
      "assignor: cooperative-sticky, or protocol: consumer",
      used);
}

}  // namespace

void check_brokers(const kafka::Cluster& cluster, Findings& findings) {
  const Deadline deadline = Clock::now() + 5s;
  std::map<int, std::future<Result<>>> tries;
  for (const auto& [id, address] : cluster.brokers)
    tries[id] = std::async(std::launch::async, network::reach, address, deadline);
  for (auto& [id, tried] : tries) {
    if (const auto reached = tried.get(); !reached) {
      findings.fail(
          "broker {} advertises {}, which cannot be reached from here: {}; correct its "
          "advertised.listeners",
          id, cluster.brokers.at(id), reached.error());
    }
  }
  if (findings.all().empty())
    findings.ok("reached {}: {}", count_of(tries.size(), "broker"),
                join(cluster.addresses(), ", "));
}

void check_topics(kafka::TopicReader& reader, const LagSample& sample, Findings& findings) {
  for (std::span<const Lag> rest = sample.lags; !rest.empty();) {
    const size_t count = reader.partitions(rest.front().partition.topic).size();
    check_topic(reader, rest.first(count), findings);
    rest = rest.subspan(count);
  }
  Offsets commits;
  for (const Lag& lag : sample.lags) commits[lag.partition] = lag.committed.value_or(lag.beginning);
  if (const auto high = kafka::sample_compression(reader.source(), partitions_of(commits), commits))
    findings.warn("{}", high->describe());
}

void check_group(kafka::TopicReader& reader, const LagSample& sample, Findings& findings) {
  const kafka::SourceSettings& source = reader.source();
  const size_t members = sample.group.members.size();
  findings.ok(R"("{}" has {}, and is {} behind)", source.group, count_of(members, "member"),
              count_of(static_cast<uint64_t>(kafka::total_records(sample.lags)), "record"));
  if (members > sample.lags.size()) {
    findings.warn(
        "it has more members than partitions ({}), so some only stand by; to share the "
        "work further, add partitions",
        sample.lags.size());
  }
  check_start(source, sample, findings);
  check_expiry(reader, sample, findings);
  check_protocol(source, sample.group, findings);
}

void check_dead_letters(const Plan& plan, kafka::TopicReader& reader, Findings& findings) {
  const std::string& name = plan.dead_letter_topic.name;
  if (!plan.delivery.dead_letters_enabled)
    return findings.ok("they are off, so the first failed record stops the pipeline");
  if (reader.partitions(name).empty()) {
    if (!plan.dead_letter_topic.create)
      return findings.fail(
          R"(topic "{}" does not exist; create it, or set dead_letter.create: true)", name);
    const auto allowed =
        reader.admin().create_topic(kafka::new_topic_for(plan.dead_letter_topic), true);
    if (allowed) return findings.ok(R"(topic "{}" will be created)", name);
    return findings.fail(
        R"(topic "{}" cannot be created: {}; create it by hand, or allow this user to)", name,
        allowed.error());
  }
  if (reader.admin().may_write(name) == false)
    return findings.fail(R"(this user may not write to topic "{}"; allow it)", name);
  auto settings = reader.admin().topic_settings(name);
  if (settings && (*settings)["cleanup.policy"].contains("compact"))
    return findings.fail(
        R"(topic "{}" is compacted, so it keeps one letter for each key; set its cleanup.policy to delete)",
        name);
  findings.ok(R"(topic "{}" exists)", name);
  if (const auto kept = number_in(settings, "retention.ms"); kept && Duration{*kept} < 3 * 24h)
    findings.warn("it keeps letters for only {}, less than a long weekend; raise its retention.ms",
                  format_duration(Duration{*kept}));
}

}  // namespace penstock

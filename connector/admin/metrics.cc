#include "admin/metrics.h"

#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <ctime>
#include <fstream>

#include "base/secrets.h"

namespace penstock::admin {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

// The metrics of one scrape. The runtime does the counting, so there is no prometheus::Registry.
// Each sample belongs to the pipeline and the family that were begun last.
class Scrape {
 public:
  void begin_pipeline(const Plan& plan) {
    common_labels_ = {{"pipeline", plan.name}, {"group", plan.source.group}};
    secrets_ = plan.log.secrets();
  }

  Scrape& counter(const char* name, const char* help) {
    return begin(name, MetricType::Counter, help);
  }
  Scrape& gauge(const char* name, const char* help) { return begin(name, MetricType::Gauge, help); }
  Scrape& histogram(const char* name, const char* help) {
    return begin(name, MetricType::Histogram, help);
  }

  template <class Number>
  void add(Number value, const Labels& labels = {}) {
    ClientMetric& sample = add_sample(labels);
    const bool is_counter = families_[current_].type == MetricType::Counter;
    (is_counter ? sample.counter.value : sample.gauge.value) = static_cast<double>(value);
  }

  void add(const Histogram& histogram, const Labels& labels = {}) {
    ClientMetric::Histogram& sample = add_sample(labels).histogram;
    sample.sample_count = histogram.count;
    sample.sample_sum = histogram.sum;
    for (size_t i = 0; i < Histogram::bounds.size(); ++i)
      sample.bucket.push_back({histogram.counts.at(i), Histogram::bounds.at(i)});
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer{}.Serialize(families_);
  }

 private:
  Scrape& begin(const char* name, MetricType type, const char* help) {
    const std::string whole = std::string{"penstock_"} + name;
    current_ = static_cast<size_t>(
        std::ranges::find(families_, whole, &prometheus::MetricFamily::name) - families_.begin());
    if (current_ == families_.size())
      families_.push_back({.name = whole, .help = help, .type = type});
    return *this;
  }

  ClientMetric& add_sample(const Labels& labels) {
    ClientMetric& sample = families_[current_].metric.emplace_back();
    sample.label = common_labels_;
    sample.label.insert(sample.label.end(), labels.begin(), labels.end());
    for (ClientMetric::Label& label : sample.label) label.value = secrets_.shown(label.value);
    return sample;
  }

  Labels common_labels_;
  Secrets secrets_;
  std::vector<prometheus::MetricFamily> families_;
  size_t current_ = 0;
};

Labels labels_of(const Partition& partition) {
  return {{"topic", partition.topic}, {"partition", std::to_string(partition.number)}};
}

Labels labels_of(const Destination& destination) {
  return {{"kind", destination.kind}, {"name", destination.name}};
}

void add_records(const Totals& totals, Scrape& out) {
  out.counter("records_read_total", "Records that were read and shaped.").add(totals.records.read);

  uint64_t delivered = 0;
  out.counter("sink_records_total", "Records that a sink has accepted.");
  for (const auto& [sink, count] : totals.delivered) {
    out.add(count, {{"sink", sink}});
    delivered += count;
  }

  out.counter("records_total", "Records by outcome. One counts for each sink and for each part.");
  out.add(delivered, {{"outcome", "delivered"}});
  out.add(totals.records.dropped, {{"outcome", "dropped"}});
  out.add(totals.records.unrouted, {{"outcome", "unrouted"}});
  out.add(totals.records.skipped_tombstones, {{"outcome", "tombstone_skipped"}});
  out.add(totals.dead_letter_count(), {{"outcome", "dead_lettered"}});

  out.counter("dead_letters_total", "Dead letters that are durable.");
  for (const auto& [cause, count] : totals.dead_letters) {
    out.add(count, {{"error_type", cause.error_type},
                    {"stage", stage_names.at(std::to_underlying(cause.stage))},
                    {"component", cause.component}});
  }
  out.counter("ignored_fields_total", "Fields that a sink had no column for.")
      .add(totals.ignored_fields);
}

void add_traffic(const Status& status, Scrape& out) {
  const auto add_each = [&](const auto& measure) {
    for (const auto& [destination, traffic] : status.totals.traffic)
      out.add(measure(destination, traffic), labels_of(destination));
  };
  out.histogram("write_duration_seconds", "Writes and calls, failed ones included.");
  add_each([](const auto&, const Traffic& traffic) { return traffic.writes; });
  out.counter("retries_total", "Failed writes and calls that were tried again.");
  add_each([](const auto&, const Traffic& traffic) { return traffic.retries; });
  out.counter("outages_total", "Outages that have begun.");
  add_each([](const auto&, const Traffic& traffic) { return traffic.outages; });
  out.gauge("concurrency", "How many writes or calls may run at the same time.");
  add_each([](const auto&, const Traffic& traffic) { return traffic.concurrency; });
  out.gauge("outage", "1 while it is unavailable.");
  add_each([&](const Destination& each, const auto&) { return status.outages.count(each); });
}

void add_tables(const Totals& totals, Scrape& out) {
  const auto add_count = [&](uint64_t TableTotals::* count) {
    for (const auto& [sink, table] : totals.tables) out.add(table.*count, {{"sink", sink}});
  };
  const auto add_time = [&](std::optional<UnixMillis> TableTotals::* time) {
    for (const auto& [sink, table] : totals.tables) {
      if (const auto& at = table.*time)
        out.add(in_seconds(at->time_since_epoch()), {{"sink", sink}});
    }
  };
  out.counter("table_commits_total", "Snapshots that a sink has added to its tables.");
  add_count(&TableTotals::commits);
  out.counter("table_conflicts_total", "Commits that were tried again after another writer's.");
  add_count(&TableTotals::conflicts);
  out.counter("table_files_total", "Data files that a sink has added to its tables.");
  add_count(&TableTotals::data_files);
  out.gauge("table_commit_timestamp_seconds", "When this member last added a snapshot.");
  add_time(&TableTotals::last_commit);
  out.gauge("table_record_timestamp_seconds",
            "Of the newest record that this member has committed.");
  add_time(&TableTotals::newest_record);
}

void add_lag(const View& view, Scrape& out) {
  const auto add_each = [&](const auto& measure) {
    for (const Status::PartitionStatus& held : view.status.partitions) {
      if (const kafka::Lag* lag = view.lag_of(held.partition))
        out.add(measure(*lag), labels_of(held.partition));
    }
  };
  out.gauge("lag_records", "From the group's commit to the end, in this member's partitions.");
  add_each([](const kafka::Lag& lag) { return lag.records(); });
  out.gauge("lag_seconds", "The age of the oldest record that is not committed.");
  add_each([](const kafka::Lag& lag) { return in_seconds(lag.age); });
  out.gauge("lag_measured_timestamp_seconds", "When the brokers last told the lag.");
  // Otherwise the alert would blame Kafka.
  if (!view.status.has_ended()) out.add(in_seconds(view.reading.at.time_since_epoch()));
}

void add_membership(const View& view, Scrape& out) {
  const auto& held = view.status.partitions;
  const Totals& totals = view.status.totals;
  out.gauge("topic_partitions", "The partitions of a topic, whoever owns them.");
  for (const auto& [topic, count] : view.reading.partition_counts)
    out.add(count, {{"topic", topic}});
  out.gauge("assigned_partitions", "Those that this member owns.");
  for (const auto& each : view.reading.partition_counts) {
    out.add(std::ranges::count_if(held,
                                  [&](const Status::PartitionStatus& one) {
                                    return one.partition.topic == each.first;
                                  }),
            {{"topic", each.first}});
  }
  out.gauge("paused_partitions", "Those that are paused, since they have stalled.")
      .add(std::ranges::count_if(held, &Status::PartitionStatus::is_paused));
  out.counter("rebalances_total", "Assignments that this member was given, the first included.")
      .add(totals.rebalances.count);
  out.histogram("rebalance_duration_seconds", "From a join or a revoke to the next assignment.")
      .add(totals.rebalances);
  out.counter("failed_commits_total", "Commits that Kafka refused or did not answer.")
      .add(totals.failed_commits);
  out.counter("offset_resets_total", "Positions that were chosen in place of a commit.")
      .add(totals.offset_resets);
}

void add_process(const View& view, Scrape& out) {
  const Status& status = view.status;
  out.gauge("info", "Always 1.").add(1, {{"version", PENSTOCK_VERSION}});
  out.gauge("ready", "1 while /readyz says so.").add(view.why_unready().empty() ? 1 : 0);
  out.gauge("start_timestamp_seconds", "When the pipeline started.")
      .add(in_seconds(status.started_at.time_since_epoch()));
  out.gauge("stopped", "1 while the pipeline has ended, in a process that runs others.")
      .add(status.has_ended() ? 1 : 0);
  out.counter("restarts_total", "Starts after a failure, in a process that runs many pipelines.")
      .add(status.restarts);
  out.gauge("rejected_in_a_row", "The most dead letters in a row, in any one step or sink.")
      .add(status.rejected_in_a_row);
  out.counter("reloads_total", "Reloads, by result.");
  out.add(status.totals.reloads, {{"result", "applied"}});
  out.add(status.totals.refused_reloads, {{"result", "refused"}});

  out.gauge("memory_buffered_bytes", "Of the records between Kafka's client and the sinks.")
      .add(status.buffered_bytes);
  out.gauge("memory_limit_bytes", "limits.memory.").add(status.plan->memory_limit);
  int64_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  out.gauge("memory_resident_bytes", "Of the whole process.").add(pages * getpagesize());
  out.counter("cpu_seconds_total", "Of the whole process.")
      .add(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
}

}  // namespace

std::string to_metrics(std::span<const View> views) {
  Scrape out;
  for (const View& view : views) {
    out.begin_pipeline(*view.status.plan);
    add_records(view.status.totals, out);
    add_traffic(view.status, out);
    add_tables(view.status.totals, out);
    add_lag(view, out);
    add_membership(view, out);
    add_process(view, out);
  }
  return out.text();
}

}  // namespace penstock::admin

#include "admin/metrics.h"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "base/secrets.h"
#include "base/text.h"

namespace penstock::admin {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

// Each sample belongs to the family that was begun last.
class Exposition {
 public:
  explicit Exposition(const Plan& plan)
      : common_(spell("pipeline", plan.name) + ',' + spell("group", plan.source.group)) {}

  Exposition& counter(const char* name, const char* help) { return begin(name, "counter", help); }
  Exposition& gauge(const char* name, const char* help) { return begin(name, "gauge", help); }
  Exposition& histogram(const char* name, const char* help) {
    return begin(name, "histogram", help);
  }

  template <class Number>
  void add(Number value, const Labels& labels = {}, const char* suffix = "") {
    text_ += fmt::format("penstock_{}{}{{{}", name_, suffix, common_);
    for (const auto& [name, text] : labels) text_ += ',' + spell(name, text);
    text_ += fmt::format("}} {}\n", value);
  }

  void add(const Histogram& histogram, Labels labels = {}) {
    add(histogram.sum, labels, "_sum");
    add(histogram.count, labels, "_count");
    labels.emplace_back("le", "");
    for (size_t i = 0; i < Histogram::bounds.size(); ++i) {
      labels.back().second = fmt::format("{}", Histogram::bounds.at(i));
      add(histogram.counts.at(i), labels, "_bucket");
    }
    labels.back().second = "+Inf";
    add(histogram.count, labels, "_bucket");
  }

  [[nodiscard]] std::string take() { return std::move(text_); }

 private:
  static std::string spell(const char* name, const std::string& value) {
    std::string text = secrets::shown(value);
    replace_all(text, "\\", "\\\\");
    replace_all(text, "\"", "\\\"");
    return fmt::format(R"({}="{}")", name, text);
  }

  Exposition& begin(const char* name, const char* type, const char* help) {
    name_ = name;
    text_ += fmt::format("# HELP penstock_{0} {1}\n# TYPE penstock_{0} {2}\n", name, help, type);
    return *this;
  }

  std::string common_;
  const char* name_ = "";
  std::string text_;
};

Labels labels_of(const Partition& partition) {
  return {{"topic", partition.topic}, {"partition", std::to_string(partition.number)}};
}

Labels labels_of(const Destination& destination) {
  return {{"kind", destination.kind}, {"name", destination.name}};
}

void add_records(const Totals& totals, Exposition& out) {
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

void add_traffic(const Status& status, Exposition& out) {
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
  out.gauge("outage", "1 while it is unavailable.");
  add_each([&](const Destination& each, const auto&) { return status.outages.count(each); });
}

void add_lag(const View& view, Exposition& out) {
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
  out.gauge("lag_measured_timestamp_seconds", "When the brokers last told the lag.")
      .add(in_seconds(view.reading.at.time_since_epoch()));
}

void add_membership(const View& view, Exposition& out) {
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
  out.counter("offset_resets_total", "Positions that start_from or out_of_range has chosen.")
      .add(totals.offset_resets);
}

void add_process(const View& view, Exposition& out) {
  const Status& status = view.status;
  out.gauge("info", "Always 1.").add(1, {{"version", PENSTOCK_VERSION}});
  out.gauge("ready", "1 while /readyz says so.").add(view.why_unready().empty() ? 1 : 0);
  out.gauge("start_timestamp_seconds", "When the process started.")
      .add(in_seconds(view.started_at.time_since_epoch()));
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

std::string to_metrics(const View& view) {
  Exposition out{*view.status.plan};
  add_records(view.status.totals, out);
  add_traffic(view.status, out);
  add_lag(view, out);
  add_membership(view, out);
  add_process(view, out);
  return out.take();
}

}  // namespace penstock::admin

#include "sink/sink_type.h"

#include "base/text.h"

namespace penstock {

void check_checkpoint_settings(const SinkEntry& entry, std::string_view cause,
                               config::Problems& problems) {
  if (*entry.common.order != Order::partition)
    problems.error(entry.common.order.where, R"({} needs order: partition; remove "order")", cause);
  if (*entry.common.retry->after_outage == RetrySettings::AfterOutage::dead_letter) {
    problems.error(entry.section.where,
                   "after_outage: dead_letter cannot work with {}, because this sink's offset "
                   "cannot advance while the sink is down; give this sink retry: {{after_outage: "
                   "stop}}. To skip one record, exclude it with \"when\"",
                   cause);
  }
}

std::string titles_with_lag_table(const SinkTypes& types) {
  std::vector<std::string> titles;
  for (const SinkType& type : types) {
    if (type.has_lag_table) titles.push_back(type.title);
  }
  return join(titles, " or ");
}

}  // namespace penstock

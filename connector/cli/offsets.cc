#include "base/json_report.h"
#include "base/text_table.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "repair/reset.h"

namespace penstock::cli {
namespace {

std::string to_text(const std::vector<Move>& moves, const Plan& plan, bool moves_sinks) {
  std::vector<std::string> sinks;
  std::vector<std::string> headings{"TOPIC", ">PARTITION", ">COMMITTED", ">NEW", "EFFECT"};
  for (const SinkPlan& sink : plan.sinks) {
    if (sink.sink->offset_store() == nullptr) continue;
    sinks.push_back(sink.name());
    headings.push_back("SINK " + sink.name());
  }
  TextTable table{headings, process_log().secrets()};
  bool repeats = false;
  for (const auto& [from, to, is_clamped, stored] : moves) {
    const std::string count = format_count(static_cast<uint64_t>(std::abs(to - from.position)));
    const std::string effect = to == from.position  ? "stays"
                               : to < from.position ? "reads " + count + " again"
                                                    : "skips " + count;
    std::vector<std::string> cells{from.partition.topic, std::to_string(from.partition.number),
                                   from.committed ? std::to_string(*from.committed) : "-",
                                   std::to_string(to),
                                   effect + (!is_clamped      ? ""
                                             : to == from.end ? " (the log ends there)"
                                                              : " (the log starts there)")};
    for (const std::string& sink : sinks) {
      cells.push_back(!stored.contains(sink) ? "-"
                      : moves_sinks          ? fmt::format("{} -> {}", stored.at(sink), to)
                                             : fmt::format("stays at {}", stored.at(sink)));
      if (moves_sinks && stored.contains(sink) && to < stored.at(sink)) repeats = true;
    }
    table.add(std::move(cells));
  }
  return table.str() + (repeats ? "\nExactly-once sinks get those records again: remove the old "
                                  "rows or files, or add --sinks keep.\n"
                                : "");
}

std::string to_json(const std::vector<Move>& moves, const Plan& plan, bool moves_sinks,
                    bool has_executed) {
  Json partitions = Json::array();
  for (const auto& [from, to, is_clamped, stored] : moves) {
    Json sinks = Json::object();
    for (const auto& [sink, offset] : stored)
      sinks[sink] = {{"from", offset}, {"to", moves_sinks ? to : offset}};
    partitions.push_back({{"topic", from.partition.topic},
                          {"partition", from.partition.number},
                          {"from", or_null(from.committed)},
                          {"to", to},
                          {"clamped", is_clamped},
                          {"sinks", sinks}});
  }
  return to_json_text(
      {{"group", plan.source.group}, {"executed", has_executed}, {"partitions", partitions}});
}

}  // namespace

int reset_offsets(const ResetOptions& options) {
  const auto target = ResetTarget::parse(options.to);
  if (!target) return report(target.error(), wrong_usage);
  const auto plan =
      load_for_running(options.file, {.unneeded = {"transforms", "registry", "admin"}});
  if (!plan) return wrong_usage;
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  const bool moves_sinks = options.sinks == "reset";
  const auto moves =
      plan_reset(*plan, **reader, {*target, options.topics, options.partitions, moves_sinks});
  if (!moves) return report(moves.error());
  const auto result = options.executes ? execute_reset(*plan, **reader, *moves, moves_sinks)
                                       : check_group_is_empty(**reader);
  if (options.as_json) {
    fmt::print("{}\n", to_json(*moves, *plan, moves_sinks, options.executes && result));
  } else {
    fmt::print("{}\n{}", to_text(*moves, *plan, moves_sinks),
               !options.executes ? "Nothing was changed. Add --execute to move the offsets.\n"
               : result          ? "The offsets are moved.\n"
                                 : "");
  }
  if (!result && !options.executes) process_log().warn("{}", result.error());
  return result || !options.executes ? done : report(result.error());
}

}  // namespace penstock::cli

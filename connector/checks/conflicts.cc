#include "checks/conflicts.h"

#include <algorithm>

#include "base/machine.h"
#include "base/text.h"
#include "kafka/topic_reader.h"

namespace penstock {
namespace {

std::vector<std::string> named_brokers(const Plan& plan) {
  constexpr std::string_view usual_port = ":9092";
  std::vector<std::string> brokers;
  const auto list = plan.source.connection.find("bootstrap.servers");
  if (list == plan.source.connection.end()) return brokers;
  for (std::string_view broker : split(list->second, ',')) {
    broker = trim(broker);
    if (broker.ends_with(usual_port)) broker.remove_suffix(usual_port.size());
    if (!broker.empty()) brokers.push_back(to_lower(broker));
  }
  return brokers;
}

bool overlap(const std::vector<std::string>& some, const std::vector<std::string>& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

// A port on all interfaces is taken on each of them.
bool share_port(std::string_view address, std::string_view other) {
  const auto port = [](std::string_view each) { return each.substr(each.rfind(':')); };
  const auto is_everywhere = [](std::string_view each) {
    return each.starts_with(':') || each.starts_with("0.0.0.0:") || each.starts_with("[::]:");
  };
  return port(address) == port(other) && port(address) != ":0" &&
         (address == other || is_everywhere(address) || is_everywhere(other));
}

}  // namespace

const ConflictFinder::Brokers& ConflictFinder::advertised_brokers(const Plan& plan) {
  const auto [known, is_new] = advertised_.try_emplace(named_brokers(plan));
  if (is_new) {
    if (const auto reader = kafka::TopicReader::open(plan.source))
      known->second = (*reader)->cluster().addresses();
  }
  return known->second;
}

std::optional<bool> ConflictFinder::share_cluster(const Plan& plan, const Plan& other) {
  const Brokers own = named_brokers(plan);
  const Brokers others = named_brokers(other);
  if (own.empty() || others.empty() || overlap(own, others)) return true;
  if (!asks_brokers_) return false;
  if (advertised_brokers(plan).empty() || advertised_brokers(other).empty()) return std::nullopt;
  return overlap(advertised_brokers(plan), advertised_brokers(other));
}

std::optional<Conflict> ConflictFinder::find(const Plan& plan, const Plan& other,
                                             const std::string& other_file) {
  const std::string& group = plan.source.group;
  const auto shares_group =
      !group.empty() && group == other.source.group ? share_cluster(plan, other) : false;
  if (shares_group == true) {
    return Conflict{fmt::format(R"({} has the group "{}" too, so each would get only some of the )"
                                "records; give each pipeline its own group",
                                other_file, group),
                    plan.group_setting};
  }
  if (plan.admin && other.admin && environment(admin_variable).empty() &&
      share_port(plan.admin->listen, other.admin->listen)) {
    return Conflict{fmt::format("{} listens on {} too; give each pipeline its own admin.listen, or "
                                "serve all of them with penstock run --admin",
                                other_file, other.admin->listen),
                    plan.listen_setting};
  }
  if (plan.name == other.name) {
    return Conflict{fmt::format(R"({} is called "{}" too; give each pipeline its own "name")",
                                other_file, plan.name),
                    plan.name_setting};
  }
  if (shares_group.has_value()) return std::nullopt;
  return Conflict{
      fmt::format(R"({} has the group "{}" too, and Kafka does not answer whether that )"
                  "is on another cluster; give each pipeline its own group, or send "
                  "SIGHUP once both clusters are up",
                  other_file, group),
      plan.group_setting, false};
}

}  // namespace penstock

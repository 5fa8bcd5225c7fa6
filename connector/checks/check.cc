#include "checks/check.h"

#include <algorithm>
#include <future>

#include "base/network.h"
#include "base/text.h"
#include "checks/kafka_checks.h"
#include "checks/nil_fields.h"
#include "kafka/sample.h"
#include "runtime/live_trial.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;
using Records = std::vector<std::shared_ptr<const Chunk>>;
using Sample = std::vector<TrialResult>;

bool has_failed(const Findings& findings) { return findings.count(Findings::Level::failure) > 0; }

class Check {
 public:
  explicit Check(const Plan& plan) : plan_(plan) {}

  std::deque<CheckedPart> run() {
    const auto reader = check_kafka();
    const Duration patience = reader ? 10s : 2s;
    const Sample sample = check_services(patience) && reader ? process_sample(*reader) : Sample{};
    check_sinks(sample, Clock::now() + patience);
    if (plan_.admin) check_admin_port(part("admin port"));
    return std::move(parts_);
  }

 private:
  Findings& part(std::string name) {
    return parts_.emplace_back(CheckedPart{std::move(name)}).findings;
  }

  // Null unless the topics can be read.
  std::unique_ptr<kafka::TopicReader> check_kafka() {
    Findings& brokers = part("brokers");
    auto reader = kafka::TopicReader::open(plan_.source);
    if (reader) {
      check_brokers((*reader)->cluster(), brokers);
    } else {
      brokers.fail("{}", reader.error());
    }
    if (has_failed(brokers)) return nullptr;
    const auto sample = LagSample::take(**reader);
    if (sample) {
      check_topics(**reader, *sample, part("topics"));
      check_group(**reader, *sample, part("group"));
    } else {
      part("topics").fail("{}", sample.error());
    }
    check_dead_letters(plan_, **reader, part("dead letters"));
    return sample ? std::move(*reader) : nullptr;
  }

  bool check_services(Duration patience) {
    std::vector<std::future<Result<>>> tries;
    tries.reserve(plan_.services.size());
    for (const ServicePlan& service : plan_.services)
      tries.push_back(std::async(std::launch::async, service.reach, Clock::now() + patience));
    bool are_up = true;
    for (size_t i = 0; i < tries.size(); ++i) {
      Findings& findings = part(plan_.services[i].policy.title);
      const auto reached = tries[i].get();
      reached ? findings.ok("it can be reached") : findings.fail("{}", reached.error());
      are_up &= reached.has_value();
    }
    return are_up;
  }

  // A busy topic must not hide what is wrong with a quiet one.
  static Result<Records> sample_each_topic(kafka::TopicReader& reader, Findings& findings) {
    constexpr size_t usual_size = 50;
    constexpr size_t least_of_each = 5;
    constexpr size_t most_topics = 100;
    std::set<std::string> topics;
    for (const Partition& each : reader.partitions().value_or(std::vector<Partition>{}))
      topics.insert(each.topic);
    if (topics.size() > most_topics) {
      findings.warn("only the first {} of {} topics are sampled", most_topics, topics.size());
      topics.erase(std::next(topics.begin(), most_topics), topics.end());
    }
    Records records;
    std::vector<std::string> empty;
    for (const std::string& topic : topics) {
      const auto own =
          kafka::take_sample(reader, {.count = std::max(usual_size / topics.size(), least_of_each),
                                      .partitions = {{topic}},
                                      .most_bytes = 64 * MiB / topics.size()});
      if (!own) return own;
      if (own->empty()) empty.push_back(topic);
      records.insert(records.end(), own->begin(), own->end());
    }
    if (!records.empty() && !empty.empty())
      findings.warn("there is no record to try in {}", join(empty, ", "));
    return records;
  }

  Sample process_sample(kafka::TopicReader& reader) {
    Findings& findings = part("records");
    const auto sample = sample_each_topic(reader, findings);
    if (!sample) {
      findings.fail("{}", sample.error());
      return {};
    }
    if (plan_.has_look_up_other_than_get()) {
      findings.warn(
          "none was tried, since a look-up that is not a GET might change something; penstock "
          "preview tries them");
      return {};
    }
    LiveTrial trial{plan_};
    trial->enable_trace();
    NilFields nil_fields;
    Sample results;
    for (const auto& record : *sample) {
      auto result = trial->run(record);
      if (!result) {
        findings.fail("{}", result.error());
        return {};
      }
      nil_fields.add(plan_, *result);
      result->trace = {};
      results.push_back(std::move(*result));
    }
    judge(results, findings);
    nil_fields.report(findings);
    return results;
  }

  static void judge_routing(const Sample& results, Findings& findings) {
    const auto kept =
        std::ranges::count_if(results, [](const auto& result) { return !result.outputs.empty(); });
    if (kept > 0)
      return findings.ok("of the newest {}, {} reach a sink, and none fails", results.size(), kept);
    findings.warn(
        "none of the newest {} would reach a sink; look for a misspelt field in a filter or a "
        "\"when\"",
        results.size());
  }

  static void judge(const Sample& results, Findings& findings) {
    if (results.empty()) return findings.ok("the topics have no records to try");
    const auto is_rejected = [](const auto& result) { return !result.letters.empty(); };
    const auto first = std::ranges::find_if(results, is_rejected);
    if (first == results.end()) return judge_routing(results, findings);
    const DeadLetter& letter = first->letters.front();
    const std::string example =
        fmt::format("{} fails in {} with {}: {}", record_id(*letter.message, letter.part),
                    describe_component(letter.stage, letter.component), letter.error.type,
                    letter.error.message);
    const auto count = std::ranges::count_if(results, is_rejected);
    if (count == std::ssize(results))
      return findings.fail("each of the newest {} would be a dead letter; {}", count, example);
    findings.warn("{} of the newest {} would be dead letters; {}", count, results.size(), example);
  }

  void check_sinks(const Sample& sample, Deadline deadline) {
    const SinkContext context = plan_.sink_context();
    std::vector<std::vector<const Item*>> batches(plan_.sinks.size());
    for (const TrialResult& result : sample) {
      for (const Item& item : result.processed->items) batches[item.sink].push_back(&item);
    }
    std::vector<std::future<void>> inspections;
    inspections.reserve(batches.size());
    for (size_t i = 0; i < batches.size(); ++i) {
      inspections.push_back(std::async(std::launch::async, &Sink::inspect, plan_.sinks[i].sink,
                                       std::cref(context), Batch{batches[i]},
                                       std::ref(part(plan_.delivery.sinks[i].title)), deadline));
    }
    for (auto& inspection : inspections) inspection.get();
  }

  void check_admin_port(Findings& findings) const {
    const auto listener = network::listen_on(plan_.admin->listen);
    if (listener) return findings.ok("{} is free", plan_.admin->listen);
    findings.warn("cannot listen on {}: {}; that is expected if this pipeline is running here",
                  plan_.admin->listen, listener.error());
  }

  const Plan& plan_;
  std::deque<CheckedPart> parts_;
};

}  // namespace

std::deque<CheckedPart> check_pipeline(const Plan& plan) { return Check{plan}.run(); }

}  // namespace penstock

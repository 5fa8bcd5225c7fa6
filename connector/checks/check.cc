#include "checks/check.h"

#include <algorithm>
#include <future>

#include "base/network.h"
#include "checks/kafka_checks.h"
#include "kafka/sample.h"
#include "runtime/live_trial.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;
using Sample = std::vector<std::unique_ptr<ProcessedChunk>>;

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

  Sample process_sample(kafka::TopicReader& reader) {
    constexpr size_t sample_size = 50;
    Findings& findings = part("records");
    const auto sample = kafka::take_sample(reader, kafka::SampleFrom::latest, sample_size);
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
    Sample processed_chunks;
    for (const auto& record : *sample) {
      auto processed = trial->process(record);
      if (!processed) {
        findings.fail("{}", processed.error());
        return {};
      }
      processed_chunks.push_back(std::move(*processed));
    }
    judge(processed_chunks, findings);
    return processed_chunks;
  }

  static void judge_routing(const Sample& processed_chunks, Findings& findings) {
    const auto kept = std::ranges::count_if(
        processed_chunks, [](const auto& processed) { return !processed->items.empty(); });
    if (kept > 0)
      return findings.ok("of the newest {}, {} reach a sink, and none fails",
                         processed_chunks.size(), kept);
    findings.warn(
        "none of the newest {} would reach a sink; look for a misspelt field in a filter or a "
        "\"when\"",
        processed_chunks.size());
  }

  static void judge(const Sample& processed_chunks, Findings& findings) {
    if (processed_chunks.empty()) return findings.ok("the topics have no records to try");
    const auto is_rejected = [](const auto& processed) { return !processed->rejections.empty(); };
    const auto first = std::ranges::find_if(processed_chunks, is_rejected);
    if (first == processed_chunks.end()) return judge_routing(processed_chunks, findings);
    const DeadLetter& letter = (*first)->rejections.front().letter;
    const std::string example =
        fmt::format("{} fails in {} with {}: {}", record_id(*letter.message, letter.part),
                    describe_component(letter.stage, letter.component), letter.error.type,
                    letter.error.message);
    const auto count = std::ranges::count_if(processed_chunks, is_rejected);
    if (count == std::ssize(processed_chunks))
      return findings.fail("each of the newest {} would be a dead letter; {}", count, example);
    findings.warn("{} of the newest {} would be dead letters; {}", count, processed_chunks.size(),
                  example);
  }

  void check_sinks(const Sample& sample, Deadline deadline) {
    const SinkContext context = plan_.sink_context();
    std::vector<std::vector<const Item*>> batches(plan_.sinks.size());
    for (const auto& processed : sample) {
      for (const Item& item : processed->items) batches[item.sink].push_back(&item);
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

#include "trial/case_runner.h"

#include "base/text.h"
#include "record/differences.h"
#include "trial/trial.h"

namespace penstock {
namespace {

using config::Value;
using Lines = std::vector<std::string>;

class CannedResponses final : public Services {
 public:
  CannedResponses(const Value& answers, const Plan& plan) : plan_(plan) {
    for (const Value& each : answers.children)
      answers_.push_back(config::fields_of<CaseAnswer>(each));
  }

  std::shared_ptr<const Call> ask(size_t service, CallRequest request, std::string /*record*/,
                                  const Wake& /*wake*/) override {
    auto call = std::make_shared<Call>();
    if (auto answer = reply_to(service, request.url)) {
      call->result = std::make_shared<const CallResponse>(std::move(*answer));
    } else {
      call->result = refuse(answer.error().type, answer.error().message);
    }
    call->is_done = true;
    return call;
  }
  bool has_room() override { return true; }

  // Why the record's result says nothing.
  [[nodiscard]] const Lines& faults() const { return faults_; }

 private:
  SinkResult<CallResponse> reply_to(size_t service, const std::string& url) {
    const std::string& step = plan_.services[service].policy.name;
    const auto canned = std::ranges::find_if(answers_, [&](const CaseAnswer& each) {
      return url.ends_with(each.url.text) && (!each.step || each.step.is(step));
    });
    if (canned == answers_.end()) {
      faults_.push_back(
          fmt::format(R"(step "{}" asks for {}, and "answers" has none for that)", step, url));
      return CallResponse{};
    }
    const auto look_up = std::ranges::find(plan_.look_ups, service,
                                           [](const auto& each) { return each.second.service; });
    auto answer = look_up->second.judge(
        http::Reply{*canned->status, bytes_of(canned->body).value_or(""), true});
    if (!answer && answer.error().verdict == Verdict::unavailable)
      faults_.push_back(
          fmt::format(R"(for step "{}" this is an outage, which the record would wait out: {})",
                      step, answer.error().message));
    return answer;
  }

  std::vector<CaseAnswer> answers_;
  const Plan& plan_;
  Lines faults_;
};

void check_letters(const CaseExpectation& expect, const TrialResult& result, Lines& lines) {
  const Value& type = expect.dead_letter;
  const std::string wanted = !type ? "none"
                             : expect.message
                                 ? fmt::format(R"({} with "{}")", type.text, expect.message.text)
                                 : type.text;
  if (type && result.letters.empty())
    lines.push_back(fmt::format("dead letter: expected {}, got none", wanted));
  for (const DeadLetter& letter : result.letters) {
    if (type && type.is(letter.error.type) && letter.error.message.contains(expect.message.text))
      continue;
    lines.push_back(
        fmt::format("dead letter: expected {}, got {} in {}: {}", wanted, letter.error.type,
                    describe_component(letter.stage, letter.component), letter.error.message));
  }
}

void check_dropped(const Value& dropped, const TrialResult& result, Lines& lines) {
  if (!dropped || dropped.flag() == (result.outputs.empty() && result.letters.empty())) return;
  if (!dropped.flag()) lines.emplace_back("expected the record to be kept, but nothing came of it");
  for (const SinkOutput& each : result.outputs)
    lines.push_back(fmt::format(R"(expected the record to be dropped, but sink "{}" got {})",
                                each.sink, printable(each.data, 500)));
}

// Only the named parts of an address count, and of a URL or a folder only the end, since the
// start tends to come from a variable.
void narrow_address(Document& json, NodeId expected, NodeId got) {
  if (!json.is(expected, Kind::object)) return;
  for (size_t i = 0; i < json.members(got).size(); ++i) {
    const Member member = json.members(got)[i];
    const NodeId wanted = json.find(expected, member.name);
    const bool ends_alike = (member.name == "url" || member.name == "dir") &&
                            json.is(wanted, Kind::string) &&
                            json.text(member.value).ends_with(json.text(wanted));
    if (wanted == no_node || ends_alike) json.replace(got, i, wanted);
  }
}

void check_sink(const Value& expected, bool is_address, const TrialResult& result, Lines& lines) {
  Document json;
  const auto wanted = json.parse(expected.text);
  if (!wanted) return lines.push_back(fmt::format("{}: {}", expected.key, wanted.error()));
  const NodeId got = json.make(Kind::array);
  for (const SinkOutput& each : result.outputs) {
    if (each.sink != expected.key) continue;
    const NodeId node = json.parse(is_address ? each.address : each.data).value_or(no_node);
    const size_t index = json.members(got).size();
    if (is_address && node != no_node && index < json.members(*wanted).size())
      narrow_address(json, json.members(*wanted)[index].value, node);
    json.append(got, {}, node);
  }
  add_differences(json, *wanted, got, (is_address ? "to " : "") + expected.key, lines);
}

}  // namespace

std::expected<TrialResult, Lines> try_case(const TestCase& test, const Plan& plan) {
  CannedResponses answers{test.answers, plan};
  const auto record = input_record(*test.input, plan);
  auto result = Trial{plan, answers, [] { return std::nullopt; }}.run(record);
  if (!result) return std::unexpected(Lines{result.error()});
  if (!answers.faults().empty()) return std::unexpected(answers.faults());
  return std::move(*result);
}

Lines run_case(const TestCase& test, const Plan& plan) {
  const auto result = try_case(test, plan);
  if (!result) return result.error();
  Lines lines;
  const CaseExpectation& expect = *test.expect;
  check_letters(expect, *result, lines);
  check_dropped(expect.dropped, *result, lines);
  for (const Value& sink : expect.sinks.children) check_sink(sink, false, *result, lines);
  for (const Value& sink : expect.to.children) check_sink(sink, true, *result, lines);
  return lines;
}

}  // namespace penstock

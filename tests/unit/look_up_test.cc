#include <random>

#include "base/text.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

// Answers when it is told to, with the number that the URL ends in, or a failure for one that
// ends in 7.
struct ManualServices final : Services {
  std::shared_ptr<const Call> ask(size_t /*service*/, CallRequest request, std::string /*record*/,
                                  const Wake& wake) override {
    return open.emplace_back(std::make_shared<Call>(), std::move(request), wake).call;
  }
  bool has_room() override { return open.size() < room; }

  void answer(size_t index) {
    const auto [call, request, wake] = open.at(index);
    open.erase(open.begin() + static_cast<ptrdiff_t>(index));
    call->result = std::make_shared<const CallResponse>(
        CallResponse{padding + request.url.substr(request.url.rfind('/') + 1)});
    if (request.url.ends_with('7')) call->result = refuse("http_422", "no");
    call->is_done = true;
    wake();
  }

  struct Open {
    std::shared_ptr<Call> call;
    CallRequest request;
    Wake wake;
  };
  std::vector<Open> open;
  size_t room = 8;
  std::string padding;
};

// Works a backlog as a worker does: only when it is not blocked, or has been woken.
struct Rig {
  explicit Rig(const std::string& yaml)
      : pipeline{yaml}, processor{pipeline.plan(), &services, problems} {}

  void add(const Lines& values, Offset gap = 0) {
    auto chunk = std::make_shared<Chunk>(Partition{"t"}, added);
    for (const std::string& value : values) chunk->append({.offset = chunk->end, .value = value});
    added = chunk->end += gap;
    backlog.add(chunk);
  }

  void work() {
    while (!backlog.is_empty() && (std::exchange(is_woken, false) || !backlog.is_blocked())) {
      const auto processed_chunk = processor.process(backlog);
      if (!processed_chunk) continue;
      REQUIRE(processed_chunk->end >= finished);
      for (const Item& item : processed_chunk->items) {
        REQUIRE((item.message->offset >= finished && item.message->offset < processed_chunk->end));
        items.emplace_back(item.cells.back().text());
      }
      for (const auto& each : processed_chunk->rejections)
        letters.push_back(record_id(*each.letter.message, each.letter.part) + " " +
                          each.letter.error.type);
      finished = processed_chunk->end;
    }
  }

  Offline pipeline;
  ManualServices services;
  config::Problems problems;
  Processor processor;
  bool is_woken = false;
  PartitionBacklog backlog{[this] { is_woken = true; }};
  Offset added = 0;
  Offset finished = 0;
  Lines items;
  Lines letters;
};

const std::string one_look_up =
    "transforms: [http: {url: 'http://h/{{ value.n }}', into: value.a}]\n";

}  // namespace

TEST_CASE("answers in any order give records in order, and each script sees each record once",
          "[look-ups]") {
  const auto counter = [](const std::string& field) {
    return "  - script: 'local n = 0 return function(r) n = n + 1 r.value." + field + " = n end'\n";
  };
  Rig rig{"transforms:\n  - use: split\n" + counter("i") +
          "  - http: {url: 'http://h/{{ value.n }}', into: value.a, concurrency: 1}\n"
          "    when: value.n % 3 > 0\n" +
          counter("j") + "  - http: {url: 'http://h/{{ value.n }}0', into: value.b}\n" +
          counter("k")};
  std::mt19937 random{GENERATE(range(0U, 20U))};
  Lines items;
  Lines letters;
  int n = 0;
  const auto next_record = [&](Offset offset) {
    Lines parts;
    for (size_t left = random() % 5; left > 0; --left) {
      parts.push_back(fmt::format(R"({{"n":{}}})", ++n));
      if (n % 3 > 0 && n % 10 == 7) {
        letters.push_back(fmt::format("t-0-{}-{} http_422", offset, parts.size()));
        continue;
      }
      items.push_back(fmt::format(R"({{"n":{0},"i":{0},{1}"j":{2},"b":{0}0,"k":{2}}})", n,
                                  n % 3 > 0 ? fmt::format(R"("a":{},)", n) : "", items.size() + 1));
    }
    return "[" + join(parts, ",") + "]";
  };
  for (int chunks = 0; chunks < 60 || !rig.backlog.is_empty(); rig.work()) {
    if (chunks < 60 && (rig.services.open.empty() || random() % 4 == 0)) {
      Lines values;
      for (size_t left = random() % 4; left > 0; --left)
        values.push_back(next_record(rig.added + std::ssize(values)));
      rig.add(values, static_cast<Offset>(random() % 3));
      ++chunks;
    } else {
      REQUIRE_FALSE(rig.services.open.empty());
      rig.services.answer(random() % rig.services.open.size());
    }
  }
  CHECK(rig.items == items);
  std::ranges::sort(letters);
  std::ranges::sort(rig.letters);
  CHECK(rig.letters == letters);
  CHECK(rig.finished == rig.added);
}

TEST_CASE("calls overlap across chunks, and nothing is finished past a record that waits",
          "[look-ups]") {
  Rig rig{one_look_up};
  for (int i = 0; i < 20; ++i) rig.add({R"({"n":1})"});
  rig.work();
  CHECK(rig.services.open.size() == 8);
  for (; rig.services.open.size() > 1; rig.work()) rig.services.answer(1);
  CHECK(rig.finished == 0);
  rig.services.answer(0);
  rig.work();
  CHECK(rig.finished == 20);
}

TEST_CASE("the records behind one that waits take bounded memory", "[look-ups]") {
  Rig rig{one_look_up + "limits: {memory: 4MiB}"};
  rig.services.room = 100'000;
  rig.add(Lines(10'000, R"({"n":1})"));
  rig.work();
  CHECK(rig.services.open.size() > 20);
  CHECK(rig.services.open.size() < 256);
}

TEST_CASE("answers to a split count against script_memory", "[look-ups]") {
  Rig rig{
      "transforms: [use: split, http: {url: 'http://h/{{ value.n }}', into: value.a}]\nlimits: "
      "{script_memory: 1MiB}"};
  rig.services.padding.assign(100'000, ' ');
  rig.add({"[" + join(Lines(500, R"({"n":1})"), ",") + "]"});
  for (rig.work(); !rig.backlog.is_empty(); rig.work()) rig.services.answer(0);
  CHECK(rig.letters == Lines{"t-0-0 script_memory"});
  CHECK(rig.items.empty());
}

TEST_CASE("a record that makes no request is a dead letter, unsent", "[look-ups]") {
  Rig rig{one_look_up};
  rig.add({"{}", R"({"n":".."})"});
  rig.work();
  CHECK(rig.letters == Lines{"t-0-0 missing_value", "t-0-1 invalid_url"});
  CHECK(rig.services.open.empty());
}

TEST_CASE("faults in a look-up's or a registry's settings are named", "[look-ups]") {
  const auto [yaml, message] = GENERATE(table<std::string, std::string>({
      {"transforms: [http: {url: 'http://h'}]", R"(needs "into")"},
      {"transforms: [http: {url: 'http://h', into: topic}]", "read-only"},
      {"transforms: [http: {url: 'http://{{ key }}', into: value.a}]", "may not choose the host"},
      {"transforms: [http: {url: 'http://h/{{ sku }}', into: value.a}]", R"(unknown name "sku")"},
      {"transforms: [http: {url: 'http://h', into: key, body: value, method: GET}]", "has no body"},
      {"transforms: [http: 'http://h']", R"(needs "key: value" lines)"},
      {"source: {brokers: b, topics: t, group: g, key_format: registry}", "add registry: {url"},
      {"source: {brokers: b, topics: t, group: g, format: protobuf}", "write format: registry"},
      {"source: {brokers: b, topics: t, group: g, registry: {url: 'http://h'}}",
       "set format: registry"},
  }));
  CHECK_CONTAINS(Offline{yaml}.problems(), message);
}

}  // namespace penstock

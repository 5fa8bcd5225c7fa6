#include <sys/resource.h>

#include "base/text.h"
#include "base/units.h"
#include "support/live.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("after a kill, every compressed file under a final name is whole", "[file sink]") {
  const std::string tool = GENERATE("gzip", "zstd");
  Live live;
  live.source = "instance_id: a, format: text";
  const std::string yaml =
      "sinks: {o: {type: file, dir: out, format: lines, roll: {size: 5MiB}, batch: {bytes: 1MiB}, "
      "delivery: exactly_once, compression: " +
      tool + "}}";
  Lines values = numbers(0, 900);
  for (std::string& value : values) value.resize(10'000, '.');
  const auto unpacked = [&] {
    Lines command{tool, "-dc"};
    for (const std::string& file : live.scratch.files("out"))
      command.push_back(live.scratch.path(file));
    return lines_of(output_of(command));
  };
  live.produce(values);

  auto program = live.start(yaml);
  const std::string second_part =
      fmt::format("out/.penstock/{}/o/{}-0/.1-2.part", live.group, live.topic);
  REQUIRE(
      eventually([&] { return !live.scratch.read(second_part).empty() && live.committed() > 0; }));
  program.reset();
  CHECK(live.scratch.files("out") == Lines{"out/" + live.topic + "-0-00000000000000000000.txt" +
                                           (tool == "gzip" ? ".gz" : ".zst")});
  CHECK(std::ssize(unpacked()) == live.committed());

  CHECK(live.finish(yaml)->wait() == 0);
  CHECK((unpacked() == values));
}

TEST_CASE("a file rolls by age with no more records, and on a stop", "[file sink]") {
  const Live live;
  const bool stops = GENERATE(false, true);
  live.produce(numbers(0, 3));
  const auto program = live.start(
      fmt::format("sinks: {{o: {{type: file, dir: \"out/dt={{{{ time.format(0, '%Y-%m-%d') }}}}\", "
                  "roll: {{age: {}}}}}, out: {{type: file, path: out.jsonl}}}}",
                  stops ? "1h" : "300ms"));
  REQUIRE(eventually([&] { return live.output().size() == 3; }));
  if (stops) {
    CHECK(live.committed() <= 0);
    CHECK(program->stop() == 0);
  }
  REQUIRE(eventually([&] { return live.committed() == 3; }));
  CHECK(live.scratch.lines("out/dt=1970-01-01/" + live.topic + "-0-00000000000000000000.jsonl") ==
        numbers(0, 3));
}

TEST_CASE("ten thousand folders need few descriptors and little memory", "[file sink]") {
  const Live live{2};
  live.produce(numbers(0, 10'000));
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit few{100, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  const auto program = live.start(
      "sinks: {o: {type: file, dir: 'out/{{ value }}', roll: {age: 1s}, compression: zstd}}");
  setrlimit(RLIMIT_NOFILE, &before);
  REQUIRE(eventually([&] { return live.committed() == 10'000; }, 240s));
  CHECK(live.scratch.files("out").size() == 10'000);
#ifndef __SANITIZE_ADDRESS__
  CHECK(program->peak_memory() < 100 * MiB);
#endif
}

}  // namespace penstock

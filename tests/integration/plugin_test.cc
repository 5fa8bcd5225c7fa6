#include "support/plugin.h"

#include "base/text.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

// Fails each write with the verdict that the body names, and tells what it was given.
constexpr auto mirror = R"(
#include <penstock_plugin.h>
#include <stdio.h>
#define TEXT(bytes) (int)(bytes).size, (bytes).data
static int start(const penstock_setup* setup, void** writer, penstock_error* error) {
  *writer = (void*)setup;
  return error == NULL;
}
static int tell(void* writer, const penstock_record* const* records, size_t count, int64_t timeout, penstock_error* error) {
  const penstock_setup* setup = writer;
  const penstock_record* last = records[count - 1];
  snprintf(error->message, sizeof error->message, "%s %s %.*s %.*s %d %ld %ld %.*s %.*s=%.*s %d", setup->sink_name,
           setup->options[0].value, TEXT(last->id), TEXT(last->topic), last->partition, last->offset, last->timestamp,
           TEXT(last->key), TEXT(last->headers[0].name), TEXT(last->headers[0].value), timeout > 0);
  error->record = (int64_t)count - 1;
  return last->body.data[0] - '0';
}
static void end(void* writer) { (void)writer; }
const penstock_sink* penstock_plugin(void) {
  static const penstock_sink sink = {1, start, tell, end};
  return &sink;
}
)";

}  // namespace

TEST_CASE("a plugin gets the whole record, and gives the verdict", "[plugin]") {
  const Scratch folder;
  build_plugin(folder, "mirror", mirror);
  Offline pipeline{
      "sinks: {mine: {type: plugin, options: {a: 07}, library: " + folder.path("mirror.so") + "}}"};
  const auto writer = pipeline.writer();
  const auto write = [&](const char* verdict) {
    return writer->write(batch_of(*pipeline.process({{"0"}, {verdict, "k", {{"h", "v"}}}})),
                         Clock::now() + 10s);
  };
  CHECK(write("0"));
  CHECK(write("1").error().message == "mine 07 orders-3-41 orders 3 41 1700000000123 k h=v 1");
  CHECK(write("1").error().verdict == Verdict::rejected);
  CHECK(write("1").error().item == 1);
  CHECK(write("2").error().verdict == Verdict::transient);
  CHECK(write("3").error().blameless);
  CHECK(write("4").error().verdict == Verdict::fatal);
  CHECK_CONTAINS(write("9").error().message, "returned 9, which is no verdict");
}

TEST_CASE("a library that is missing or no fitting plugin is an error in the file", "[plugin]") {
  const Scratch folder;
  const auto problems = [&](const char* name) {
    return Offline{"sinks: {o: {type: plugin, library: " + folder.path(name) + "}}"}.problems();
  };
  CHECK_CONTAINS(problems("none.so"), "there is no file");
  folder.write("text.so", "hello");
  CHECK_CONTAINS(problems("text.so"), "cannot load the plugin");
  build_plugin(folder, "other", "int answer;\n");
  CHECK_CONTAINS(problems("other.so"), "is no Penstock plugin");
  std::string future = journal_source();
  replace_all(future, "PENSTOCK_PLUGIN_VERSION", "2");
  build_plugin(folder, "future", future);
  CHECK_CONTAINS(problems("future.so"), "is built for plugin interface 2, but this Penstock has 1");
}

}  // namespace penstock

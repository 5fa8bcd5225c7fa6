#include "plugin/plugin_sink.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/secrets.h"
#include "base/units.h"
#include "plugin/plugin_writer.h"

namespace penstock::plugin {
namespace {

using config::Type;
using config::Value;

// It stays loaded, since threads or exit handlers of its own may outlive its writers.
Result<const penstock_sink*> load(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored))
    return fail(R"(there is no file {}; build the plugin, or correct "library")", path.string());
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return fail("cannot load the plugin: {}; build it for this machine, as a shared library",
                dlerror());  // NOLINT(concurrency-mt-unsafe): glibc has one for each thread.
  const auto entry =
      reinterpret_cast<decltype(&penstock_plugin)>(dlsym(library, "penstock_plugin"));
  const penstock_sink* table = entry == nullptr ? nullptr : entry();
  if (table == nullptr)
    return fail(
        "{} is no Penstock plugin; it must export the function penstock_plugin, as "
        "penstock_plugin.h declares it",
        path.string());
  if (table->version != PENSTOCK_PLUGIN_VERSION) {
    return fail(
        "{} is built for plugin interface {}, but this Penstock has {}; build it against this "
        "release's penstock_plugin.h, or upgrade",
        path.string(), table->version, PENSTOCK_PLUGIN_VERSION);
  }
  if (table->open == nullptr || table->write == nullptr || table->close == nullptr)
    return fail("{} lacks one of open, write and close; a plugin needs all three", path.string());
  return table;
}

Result<> remember_if_secret(const Value& option) {
  if (secrets::sounds_secret(option.key)) secrets::remember(option.text);
  secrets::remember_credentials_in(option.text);
  return {};
}

Sink make_sink(const Value& settings, config::Problems& problems) {
  Sink sink{.slots = message_slots(settings)};
  sink.admin.inspect = [](const SinkContext&, Batch, Findings& findings, Deadline) {
    findings.ok("the library loads; it was not opened, since that may change things");
  };
  const Value& library = settings["library"];
  if (!library) return sink;
  if (const auto table = load(library.text)) {
    sink.make_writer = [table = *table, settings](const SinkContext&) {
      return make_writer(*table, settings);
    };
  } else {
    problems.error(library.where, "{}", table.error());
  }
  return sink;
}

}  // namespace

SinkType sink_type() {
  return {
      .name = "plugin",
      .help = "A sink of your own, in a shared library; see [Writing a plugin](sinks/plugin.md).",
      .options =
          {{.name = "library", .type = Type::path, .help = "The `.so` file.", .required = true},
           {.name = "options",
            .type = Type::map,
            .help = "Handed to the plugin, as text.",
            .children = {{.name = "option", .check = remember_if_secret}}},
           key_option(),
           body_option()},
      .max_concurrency = 1024,
      .default_batch_records = 1000,
      .default_batch_bytes = 4 * MiB,
      .destination_keys = {"library", "options"},
      .make = make_sink};
}

}  // namespace penstock::plugin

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

// The library is never unloaded, since its threads or exit handlers may outlive its writers.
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

void remember_if_secret(const Value& option, const Secrets& secrets) {
  if (sounds_secret(option.key)) secrets.remember(option.text);
  secrets.remember_credentials_in(option.text);
}

struct PluginSettings {
  void declare(config::Binder& bind) {
    bind(library,
         {.name = "library", .type = Type::path, .help = "The `.so` file.", .required = true});
    bind(options, {.name = "options",
                   .type = Type::map,
                   .help = "Settings that are passed to the plugin, as text.",
                   .children = {{.name = "option", .remember_secrets = remember_if_secret}}});
    bind(key, key_option());
    bind(body, body_option());
  }

  config::Setting<std::string> library;
  Value options;
  Value key;
  Value body;
};

class PluginSink final : public DirectSink {
 public:
  PluginSink(const SinkEntry& entry, config::Problems& problems)
      : name_(entry.name()), settings_(entry.own_settings<PluginSettings>()) {
    if (!settings_.library) return;
    const auto table = load(*settings_.library);
    if (!table) problems.error(settings_.library.where, "{}", table.error());
    table_ = table.value_or(nullptr);
  }

  [[nodiscard]] std::vector<Slot> slots() const override {
    return message_slots(settings_.key, settings_.body);
  }

  void inspect(const SinkContext& /*context*/, Batch /*sample*/, Findings& findings,
               Deadline /*deadline*/) const override {
    findings.ok("the library loads; it was not opened, since that may change things");
  }

 private:
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& /*context*/) const override {
    return plugin::make_writer(*table_, name_, settings_.options);
  }

  std::string name_;
  PluginSettings settings_;
  // Null if `library` has an error, or names an unset variable in a pipeline that is read offline.
  const penstock_sink* table_ = nullptr;
};

std::unique_ptr<Sink> make_sink(const SinkEntry& entry, config::Problems& problems) {
  return std::make_unique<PluginSink>(entry, problems);
}

}  // namespace

SinkType sink_type() {
  return {
      .name = "plugin",
      .help = "A sink of your own, in a shared library; see [Writing a plugin](sinks/plugin.md).",
      .options = config::options_of<PluginSettings>(),
      .max_concurrency = 1024,
      .default_batch_bytes = 4 * MiB,
      .destination_keys = {"library", "options"},
      .make = make_sink};
}

}  // namespace penstock::plugin

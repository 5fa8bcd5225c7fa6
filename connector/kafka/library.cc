#include "kafka/library.h"

#include "kafka/handles.h"

namespace penstock::kafka {

std::string library_version() { return rd_kafka_version_str(); }

bool library_is_at_least(int major, int minor, int patch) {
  return rd_kafka_version() >= (major << 24 | minor << 16 | patch << 8);
}

bool library_has(std::string_view feature) {
  return library_accepts("builtin.features", std::string{feature}).has_value();
}

std::string needs_newer_library(std::string_view feature) {
  return fmt::format(
      "{} needs a newer librdkafka than this build's {}; use the tarball, or make TOOLCHAIN=conda",
      feature, library_version());
}

Result<> library_accepts(const std::string& name, const std::string& value) {
  const Conf conf{rd_kafka_conf_new()};
  return set_property(conf.get(), name, value);
}

}  // namespace penstock::kafka

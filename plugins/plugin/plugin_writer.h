#pragma once

#include <memory>

#include "plugin/penstock_plugin.h"
#include "sink/sink.h"

namespace penstock::plugin {

// For items with the cells of `message_slots`. It opens the plugin's writer on first use.
[[nodiscard]] std::unique_ptr<Writer> make_writer(const penstock_sink& table,
                                                  const std::string& sink_name,
                                                  const config::Value& options);

}  // namespace penstock::plugin

#pragma once

#include "admin/http_server.h"
#include "admin/view.h"

// The paths of the admin port: the metrics, the probes, the status and the page. They only read
// what the runtimes have published, so no request can delay a pipeline.
namespace penstock::admin {

[[nodiscard]] Response answer_for_one(std::string_view path, const View& view);

// For a process that runs many pipelines, whose names must differ. Each has the paths of a single
// pipeline under `/pipelines/NAME`.
[[nodiscard]] Response answer_for_all(std::string_view path, std::span<const View> views);

}  // namespace penstock::admin

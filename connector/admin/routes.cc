#include "admin/routes.h"

#include "admin/metrics.h"
#include "admin/status_report.h"
#include "status_page.h"

namespace penstock::admin {
namespace {

using Views = std::span<const View>;

constexpr const char* usual_paths = "/, /metrics, /healthz, /readyz and /status";

Response probe(const std::string& problem) {
  return problem.empty() ? Response{.body = "ok\n"}
                         : Response{.status = 503, .body = problem + '\n'};
}

Response probe_all(Views views, std::string (View::*why_not)() const) {
  std::string problems;
  for (const View& view : views) {
    const Plan& plan = *view.status.plan;
    if (const std::string problem = (view.*why_not)(); !problem.empty())
      problems +=
          (problems.empty() ? "" : "\n") + plan.log.secrets().shown(plan.name + ": " + problem);
  }
  return probe(problems);
}

Response metrics(Views views) {
  return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = to_metrics(views)};
}

Response json(const std::string& text) { return {.type = "application/json", .body = text + '\n'}; }

Response page(const char* text) { return {.type = "text/html; charset=utf-8", .body = text}; }

}  // namespace

Response answer_for_one(std::string_view path, const View& view) {
  if (path == "/metrics") return metrics({&view, 1});
  if (path == "/healthz") return probe(view.why_unhealthy());
  if (path == "/readyz") return probe(view.why_unready());
  if (path == "/status") return json(to_json(view));
  if (path == "/") return page(embedded::status_page);
  return {.status = 404, .body = fmt::format("not found; the paths are {}\n", usual_paths)};
}

Response answer_for_all(std::string_view path, Views views) {
  if (path == "/metrics") return metrics(views);
  if (path == "/healthz") return probe_all(views, &View::why_unhealthy);
  if (path == "/readyz") return probe_all(views, &View::why_unready);
  if (path == "/status") return json(to_overview_json(views));
  if (path == "/") return page(embedded::overview_page);
  for (const View& view : views) {
    const std::string own = '/' + view.relative_url();
    if (path.starts_with(own)) return answer_for_one(path.substr(own.size() - 1), view);
  }
  return {.status = 404,
          .body = fmt::format("not found; the paths are {}, and the same after /pipelines/NAME\n",
                              usual_paths)};
}

}  // namespace penstock::admin

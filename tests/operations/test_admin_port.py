"""The admin port, with the programs that read it: Chromium, Prometheus and promtool."""

import json
import re
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from ..services.machine import ROOT, free_port, is_listening
from .browser import Browser
from .rig import FILE, WATCHED, Rig, eventually, fetch, numbered

MONITORING = ROOT / "packaging/monitoring"
MARKUP = "<img src=x onerror=document.title='owned'></li><script>document.title='owned'</script>"


class AdminPort(Rig):
    def metric(self, member, name, labels=""):
        lines = re.findall(
            rf"^penstock_{name}{{.*{labels}.*}} (\S+)$", fetch(member.url + "/metrics")[1], re.M
        )
        return sum(map(float, lines))

    def busy_member(self):
        self.sql("CREATE TABLE t (n int)")
        self.pipeline(
            FILE | {"db": self.table()},
            admin=WATCHED,
            retry={"max_backoff": "200ms"},
            script="if value.error then reject(value.error) end return value.n ~= 0 and record",
        )
        member = self.member()
        self.produce([*numbered(0, 10), {"error": MARKUP}])
        self.await_commits()
        eventually(lambda: self.metric(member, "dead_letters_total") == 1)
        return member

    def test_metrics_and_probes_through_an_outage(self):
        member = self.busy_member()
        eventually(lambda: self.metric(member, "records_total", 'outcome="delivered"') == 18)
        self.assertEqual(self.metric(member, "records_total", 'outcome="dropped"'), 1)
        self.assertEqual(
            [fetch(member.url + path)[0] for path in ("/healthz", "/readyz", "/nothing")],
            [200, 200, 404],
        )
        metrics = fetch(member.url + "/metrics")[1]
        self.assertNotIn("owned", metrics)
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
        manual = (ROOT / "docs/monitoring.md").read_text()
        for name in re.findall(r"^# TYPE penstock_(\w+)", metrics, re.M):
            self.assertIn(f"`{name}`", manual)

        self.sql("ALTER TABLE t RENAME TO gone")
        self.produce(numbered(10, 16))
        eventually(
            lambda: (
                self.metric(member, "outage", 'name="db"') == 1
                and self.metric(member, "lag_records") == 6
            )
        )
        self.assertGreater(self.metric(member, "lag_seconds"), 0)
        self.assertEqual(fetch(member.url + "/healthz")[0], 200)
        self.assertEqual(fetch(member.url + "/readyz"), (503, 'sink "db" is unavailable\n'))
        self.assertIn(
            "does not exist",
            json.loads(fetch(member.url + "/status")[1])["sinks"][1]["outage"]["message"],
        )
        self.sql("ALTER TABLE gone RENAME TO t")
        eventually(
            lambda: (
                fetch(member.url + "/readyz")[0] == 200 and self.metric(member, "lag_records") == 0
            )
        )
        self.assertEqual(self.metric(member, "outages_total"), 1)

    def test_no_secret_shows(self):
        url = f"http://user:hunter22@127.0.0.1:{free_port()}/"
        self.pipeline(
            {"service": {"type": "http", "url": url}},
            admin=WATCHED,
            script="if value.n == 1 then reject('hunter22') end",
        )
        member = self.member()
        self.produce(numbered(0, 2))
        eventually(
            lambda: (
                self.metric(member, "outage") == 1
                and self.metric(member, "dead_letters_total") == 1
            )
        )
        shown = "".join(
            fetch(member.url + path)[1] for path in ("/", "/status", "/metrics", "/readyz")
        )
        self.assertIn("script_error: ***", shown)
        self.assertNotIn("hunter22", shown + member.log)

    def test_slow_and_malformed_requests_hold_nothing_up(self):
        self.pipeline(admin=WATCHED)
        member = self.member()

        def send(data):
            client = self.enterContext(
                socket.create_connection(("127.0.0.1", urlsplit(member.url).port), 30)
            )
            client.sendall(data)
            return client

        for _ in range(300):
            send(b"GET /metrics HT")
        for request, status in {
            b"\xff\x00\x16\x03\r\n\r\n": b"400",
            b"POST /status HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n": b"405",
            b"GET /" + b"a" * 30_000: b"431",
            b"GET /../../etc/passwd HTTP/1.0\n\n": b"404",
            b"HEAD /healthz?probe HTTP/1.1\r\n\r\n": b"200",
        }.items():
            self.assertEqual(send(request).recv(12), b"HTTP/1.1 " + status)
        self.assertLess(len(list(Path(f"/proc/{member.process.pid}/fd").iterdir())), 150)
        self.produce(numbered(0, 100))
        self.await_commits()

    def test_a_port_that_is_taken_is_named(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.pipeline(admin={"listen": f"127.0.0.1:{taken.getsockname()[1]}"})
        self.assertIn("Address already in use", self.penstock("run", status=1))

    def test_the_page_shows_markup_as_text(self):
        member = self.busy_member()
        browser = Browser(self)
        browser.open(member.url)
        browser.await_text(r"Lag 0 records")
        page = browser.evaluate("document.documentElement.outerHTML")
        self.assertEqual(browser.errors, [])
        self.assertNotIn("all pipelines", browser.text())
        self.assertIn("<title>orders · Penstock</title>", page)
        self.assertIn("&lt;img src=x onerror", page)
        self.assertNotIn("<img", page)
        for part in (
            f'<td class="">{self.topic}-1</td>',
            "9 delivered",
            "1 script_error",
            "<polyline",
        ):
            self.assertIn(part, page)
        self.assertNotRegex(fetch(member.url)[1], r"(src|href)=\"?(https?:)?//|url\(|@import")

    def test_each_query_of_the_dashboard_has_data_in_prometheus(self):
        member = self.busy_member()
        port = free_port()
        scrape = {
            "job_name": "penstock",
            "static_configs": [{"targets": [urlsplit(member.url).netloc]}],
        }
        settings = {
            "global": {"scrape_interval": "500ms"},
            "scrape_configs": [scrape],
            "rule_files": [str(MONITORING / "alerts.yaml")],
        }
        (self.folder / "prometheus.yml").write_text(json.dumps(settings))
        command = [
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--log.level=error",
            f"--web.listen-address=127.0.0.1:{port}",
        ]
        server = self.enterContext(subprocess.Popen(command, cwd=self.folder))
        self.addCleanup(server.kill)

        def has_data(query):
            query = query.replace("$pipeline", "orders").replace("$__rate_interval", "1m")
            status, body = fetch(
                f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': query})}"
            )
            return status == 200 and any(
                each["value"][1] != "NaN" for each in json.loads(body)["data"]["result"]
            )

        eventually(lambda: is_listening(port) and has_data("penstock_info"))
        self.produce(numbered(1, 10))
        eventually(lambda: has_data("rate(penstock_sink_records_total[1m]) > 0"))
        panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel["targets"]]
        self.assertGreater(len(queries), 15)
        self.assertEqual([query for query in queries if not has_data(query)], [])
        metrics = set(re.findall(r"penstock_\w+", (MONITORING / "alerts.yaml").read_text()))
        self.assertEqual([name for name in metrics if not has_data(name)], [])

    def test_each_alert_fires_when_it_should_and_is_in_the_runbook(self):
        cases = Path(__file__).with_name("alerts.test.yaml")
        subprocess.run(["promtool", "test", "rules", cases], check=True)
        for alert in re.findall(r"alert: (\w+)", (MONITORING / "alerts.yaml").read_text()):
            self.assertIn(f"alertname: {alert}\n", cases.read_text())
            self.assertIn(f"## {alert}\n", (ROOT / "docs/runbook.md").read_text())

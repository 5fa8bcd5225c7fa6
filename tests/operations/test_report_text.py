"""The exact text of JSON reports and metrics, where a library could change it."""

import json
import re

from .rig import WATCHED, Rig, eventually, fetch, numbered


class ReportText(Rig):
    def test_preview_keeps_the_digits_of_numbers(self):
        value = '{"wide":123456789012345678901234567890,"price":1.10,"tiny":1E-400}'
        (self.folder / "in.jsonl").write_text(value + "\n")
        self.pipeline()
        self.report("preview", "--input", "in.jsonl")
        self.assertIn(f'"data":{value}}}', self.out)

    def test_bytes_that_are_not_utf8_are_escaped(self):
        self.pipeline()
        name = b"\xff.yaml"
        self.end(self.start("validate", name, "--json"), status=2)
        self.assertEqual(json.loads(self.out)["files"][0]["file"], r"\xff.yaml")

    def test_fractions_have_three_decimals_and_empty_collections_are_not_null(self):
        self.pipeline(admin=WATCHED)
        member = self.member()
        self.produce(numbered(0, 2))
        self.await_commits()
        status = json.loads(fetch(member.url + "/status")[1])
        for seconds in (status["uptime_seconds"], status["sinks"][0]["write_seconds"]):
            self.assertEqual(seconds, round(seconds, 3))
        self.assertEqual((status["steps"], status["dead_letters"]["by_type"]), ([], {}))

    def test_histogram_buckets_keep_their_labels(self):
        """Prometheus compares labels as text, so `le="1.0"` would start a new series."""
        self.pipeline(admin=WATCHED)
        member = self.member()
        eventually(lambda: fetch(member.url + "/readyz")[0] == 200)
        labels = f'pipeline="orders",group="{self.name}",le="([^"]+)"'
        bounds = re.findall(
            f"penstock_rebalance_duration_seconds_bucket{{{labels}}}",
            fetch(member.url + "/metrics")[1],
        )
        self.assertEqual(
            " ".join(bounds),
            "0.001 0.0025 0.005 0.01 0.025 0.05 0.1 0.25 0.5 1 2.5 5 10 30 60 +Inf",
        )

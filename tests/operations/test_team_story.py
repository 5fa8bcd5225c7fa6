"""Twelve pipelines in one process, from a bad edit to its repair."""

import json
import re
import subprocess

from ..services.clients import Load
from .browser import Browser
from .folders import FolderRig
from .rig import BROKERS, eventually, fetch

NAMES = [
    "audit",
    "billing",
    "carts",
    "coupons",
    "invoices",
    "orders",
    "payments",
    "refunds",
    "returns",
    "reviews",
    "shipping",
    "stock",
]
MARKUP = "<img src=x onerror=document.title='owned'>"


class Story(FolderRig):
    def add_table(self, name, total="value.total"):
        columns = {"n": "value.n", "total": total}
        sink = {"include": "shared/database.yaml", "table": name, "columns": columns}
        self.add(name, sinks={"db": sink}, dead_letter={"stop_after": "never"})

    def on_billing(self, words, *flags, status=0):
        return self.end(self.start(*words.split(), "team/billing.yaml", *flags), status)

    def look_at_the_pages(self):
        browser = Browser(self)
        for width, device in (1100, "desktop"), (360, "phone"):
            browser.resize(width)
            browser.open(self.admin)
            browser.await_text(r"(?s)11 of 12 running.*[1-9]\d*(\.\d)?/s")
            links = browser.evaluate("[...document.querySelectorAll('h3 a')].map(a => a.text)")
            self.assertEqual(links, ["billing", *(name for name in NAMES if name != "billing")])
            self.assertRegex(browser.text(), r"(?s)billing\s+rejecting.*have become dead letters")
            self.assertFalse(browser.overflows())
            browser.keep_picture(f"pipelines-{device}")
            browser.evaluate("document.querySelector('h3 a').click()")
            browser.await_text(r"(?s)billing\s+rejecting.*Lag \d.*postgres_23502")
            self.assertIn(MARKUP, browser.text())
            self.assertEqual(browser.evaluate("document.title"), "billing · Penstock")
            self.assertFalse(browser.overflows())
            browser.keep_picture(f"billing-{device}")
            browser.evaluate("document.getElementById('all').click()")
            browser.await_text("11 of 12 running")
        self.assertEqual(browser.errors, [])

    def test_a_bad_edit_is_found_explained_and_repaired(self):
        (self.team / "shared").mkdir()
        database = self.table(delivery="exactly_once")
        (self.team / "shared/database.yaml").write_text(json.dumps(database))
        for name in NAMES:
            self.sql(
                f"CREATE TABLE {name} (n int, total int NOT NULL, note text DEFAULT $${MARKUP}$$)"
            )
            self.add_table(name)
        self.assertIn("Ready to run: 12 of 12 pipelines.", self.penstock("check"))
        self.run_folder()
        self.await_conditions()
        load = Load(BROKERS, self.topic, 20, lambda n: (str(n), json.dumps({"n": n, "total": 5})))
        self.addCleanup(load.stop)
        eventually(lambda: self.rows("billing"))
        self.assertEqual(len(self.report("status", "--interval", "0")["pipelines"]), 12)

        self.add_table("billing", "value.totl")
        self.assertEqual(self.send_hup(), "1 to reload, 11 unchanged")
        self.await_conditions(billing="rejecting")
        eventually(lambda: self.overview()["billing"]["dead_letters"] >= 40)
        said = self.penstock("status", status=1)
        self.assertRegex(
            said, r"^PIPELINE .*\nbilling +rejecting +1 .*\n(\w+ +running +1 .* 0\n){11}"
        )
        self.assertRegex(said, r'billing: the last [\d,]+ records are dead letters.*column "total"')
        self.assertEqual(
            [fetch(self.admin + path)[0] for path in ("/healthz", "/readyz")], [200] * 2
        )
        metrics = fetch(self.admin + "/metrics")[1]
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
        counts = re.findall(r'rejected_in_a_row{pipeline="(\w+)".*} (\d+)', metrics)
        self.assertEqual((len(counts), [name for name, n in counts if int(n)]), (12, ["billing"]))
        self.look_at_the_pages()

        shown = self.on_billing("dlq show")
        self.assertIn('null value in column "total"', shown)
        self.assertIn('total: nil, since value.totl is missing; did you mean "total"?', shown)
        self.assertRegex(self.on_billing("dlq replay"), r"Expected result: failed [\d,]+\.")

        self.add_table("billing")
        self.assertEqual(self.send_hup(), "1 to reload, 11 unchanged")
        self.await_conditions()
        delivered = len(self.rows("billing"))
        eventually(lambda: len(self.rows("billing")) > delivered + 20)
        self.assertRegex(self.on_billing("dlq replay"), r"Expected result: delivered [\d,]+\.")
        self.on_billing("dlq replay", "--execute")
        load.stop()
        eventually(lambda: all(self.group_of(name).lag() == 0 for name in NAMES))
        self.penstock("status", "--max-dead-letters", "0", "--max-lag", "0", "--interval", "0")

        self.assertEqual(self.host.stop(), 0)
        for name in NAMES:
            self.assertEqual(self.rows(name), list(range(load.sent)), name)
            events = re.findall(
                r"^(assigned|revoked|reloaded|restarting)|( runs )",
                "\n".join(self.lines_of(name)),
                re.M,
            )
            expected = [" runs ", "assigned", *["reloaded"] * (2 if name == "billing" else 0)]
            self.assertEqual(["".join(each) for each in events], expected, name)
        unnamed = re.findall(r"^\S+ \S+ +([^ \[]\S*)", self.host.log, re.M)
        self.assertEqual(set(unnamed), {"the", "pipelines:", "SIGHUP:", "SIGTERM:"})

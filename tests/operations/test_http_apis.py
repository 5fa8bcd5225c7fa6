"""The recipes for well-known APIs, each against a stand-in that follows the API's documentation."""

import base64
import gzip
import json
import re
from urllib.parse import parse_qs, urlsplit

from standardwebhooks import Webhook, WebhookVerificationError

from ..services.network import LimitedService
from ..services.web import serve
from .rig import WATCHED, Rig, eventually, fetch, numbered

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def text_of(request):
    is_packed = request.headers["Content-Encoding"] == "gzip"
    return (gzip.decompress(request.body) if is_packed else request.body).decode()


class Recipes(Rig):
    partitions = 1

    def test_loki(self):
        stored = set()

        def push(request):
            if (request.path, request.headers["Content-Type"]) != (
                "/loki/api/v1/push",
                "application/json",
            ):
                return 404, ""
            refusal = None
            for stream in json.loads(text_of(request))["streams"]:
                for time, line in stream["values"]:
                    if not all(
                        isinstance(each, str) for each in (time, line, *stream["stream"].values())
                    ):
                        return 400, "Value looks like Number/Boolean/None"
                    if len(line) > 256 * 1024:
                        refusal = 400, "Max entry size '262144' bytes exceeded"
                    else:
                        stored.add((stream["stream"]["topic"], int(time), json.loads(line)["n"]))
            return refusal or (204, "")

        self.produce(
            [*numbered(0, 5), {"n": "x" * 300_000}, *numbered(5, 10)], timestamp=1767225600123
        )
        self.run_example("sinks/http-loki", LOKI_URL=serve(self, push))
        self.assertEqual(stored, {(self.topic, 1767225600123_000_000, n) for n in range(10)})
        self.assertEqual([kind for kind, _ in self.letters()], ["http_400"])

    def test_splunk(self):
        events = []
        troubles = [(503, '{"text":"Server is busy","code":9}')]

        def collect(request):
            if request.headers["Authorization"] != "Splunk a-token":
                return 403, '{"text":"Invalid token","code":4}'
            if troubles or request.path != "/services/collector/event":
                return troubles.pop()
            for number, line in enumerate(text_of(request).splitlines()):
                if json.loads(line)["event"] == "":
                    fault = {"text": "Event field cannot be blank", "code": 13}
                    return 400, json.dumps(fault | {"invalid-event-number": number})
                events.append(json.loads(line))
            return 200, '{"text":"Success","code":0}'

        variables = {"SPLUNK_URL": serve(self, collect), "HEC_TOKEN": "a-token"}
        self.produce(numbered(0, 50), timestamp=1767225600123)
        self.run_example("sinks/http-splunk", **variables)
        self.assertEqual([each["event"] for each in events], numbered(0, 50))
        self.assertEqual({each["time"] for each in events}, {1767225600.123})
        self.produce([{"n": 50}, "", {"n": 51}])
        self.run_example("sinks/http-splunk", **variables)
        self.assertEqual(len({each["fields"]["record_id"] for each in events}), 52)
        self.assertEqual([kind for kind, _ in self.letters()], ["http_400"])

    def test_slack(self):
        messages = []
        troubles = [(500, "rollup_error"), (410, "channel_is_archived")]

        def post(request):
            if troubles:
                return troubles.pop()
            messages.append(json.loads(request.body)["text"])
            return 200, "ok"

        self.group.commit_ends()
        self.produce(
            [{"order_id": "a&<b>", "total_cents": 100_000}, {"order_id": "c", "total_cents": 1}]
        )
        log = self.run_example(
            "sinks/http-slack", SLACK_WEBHOOK_SECRET_URL=serve(self, post) + "/services/T/B/hidden"
        )
        self.assertEqual(messages, ["Large order: a&amp;&lt;b&gt;"])
        self.assertNotIn("hidden", log)

    def test_clickhouse(self):
        table = []

        def insert(request):
            if (
                request.headers["Authorization"]
                != "Basic " + base64.b64encode(b"default:").decode()
            ):
                return 403, "Code: 516. DB::Exception: Authentication failed"
            if parse_qs(urlsplit(request.path).query)["query"] != [
                "INSERT INTO orders FORMAT JSONEachRow"
            ]:
                return 400, "Code: 62. DB::Exception: Syntax error"
            rows = [json.loads(line) for line in text_of(request).splitlines()]
            if not all(isinstance(row["n"], int) for row in rows):
                return 400, "Code: 27. DB::Exception: Cannot parse input"
            table.extend(rows)
            return 200, ""

        self.produce([*numbered(0, 30), {"n": "x"}, *numbered(30, 40)])
        self.run_example("sinks/http-clickhouse", CLICKHOUSE_URL=serve(self, insert))
        self.assertEqual(table, numbered(0, 40))
        self.assertEqual(
            self.letters(), [("http_400", "HTTP 400: Code: 27. DB::Exception: Cannot parse input")]
        )

    def test_standard_webhooks_by_that_projects_verifier(self):
        seen = []

        def verify(request):
            try:
                Webhook(SECRET).verify(request.body, dict(request.headers))
            except WebhookVerificationError:
                return 400, "bad signature"
            seen.append((request.headers["webhook-id"], json.loads(request.body)["n"]))
            return (504 if len(seen) == 1 else 204), ""

        sink = {"type": "http", "url": serve(self, verify), "idempotency_key": ""}
        sign = {"scheme": "standard_webhooks", "secret": SECRET}
        self.produce([{"n": "é"}, {"n": 1}])
        self.pipeline({"api": sink | {"sign": sign}})
        self.catch_up()
        self.assertEqual([n for _, n in seen], ["é", "é", 1])
        self.assertTrue(seen[0] == seen[1] and seen[1][0] != seen[2][0])
        self.produce([{"n": 2}])
        self.pipeline({"api": sink | {"sign": sign | {"secret": "whsec_b3RoZXI="}}})
        self.catch_up()
        self.assertEqual(self.letters(), [("http_400", "HTTP 400: bad signature")])

    def test_a_form(self):
        forms = []
        url = serve(
            self, lambda request: (200, forms.append(parse_qs(request.body.decode())) or "")
        )
        self.produce([{"order_id": "a&b=ü +"}])
        self.run_example("sinks/http-form", PARTNER_URL=url, WEBHOOK_SECRET=SECRET)
        self.assertEqual(forms, [{"order": ["a&b=ü +"]}])


class AutomaticConcurrency(Rig):
    def test_a_sink_and_a_look_up_stay_within_their_services_through_a_reload(self):
        api, prices = LimitedService(6, 0.01), LimitedService(12, 0.01)
        sink = {"type": "http", "url": api.url, "order": "key", "concurrency": "auto"}
        step = {
            "http": {"url": prices.url + "{{ value.n }}", "into": "value.p", "concurrency": "auto"}
        }
        self.pipeline({"api": sink}, transforms=[step], admin=WATCHED)
        self.produce(numbered(0, 3000))
        member = self.member()
        eventually(lambda: api.accepted > 1000)
        before = api.connections
        limits = re.findall(
            r'penstock_concurrency\{.*kind="(sink|look_up)".*} (\d+)',
            fetch(member.url + "/metrics")[1],
        )
        self.reload(member)
        self.await_commits()
        self.assertEqual(api.accepted, 3000)
        self.assertEqual({kind for kind, limit in limits if int(limit) < 64}, {"sink", "look_up"})
        self.assertLess(before, 64)
        self.assertTrue(0 < api.refused < 300, api.refused)
        self.assertEqual(member.stop(), 0)
        self.assertIn("dead-lettered 0", member.log)

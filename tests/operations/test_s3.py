"""Write-once files in a real bucket: fencing, lost answers, crashes and a store in trouble."""

import itertools
import json
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb

from ..services.buckets import Bucket
from ..services.machine import wait_for
from ..services.object_store import Garage
from .lake import BUCKET, FILER, REFUSES_SEVENS, SHORT_SESSION, STORE, LakeRig
from .manual import blocks
from .rig import BROKERS, PROGRAM, eventually, numbered
from .s3_proxy import LOST, S3Proxy, error

STEPS = ["begin", "part", "decide", "complete", "state"]


class Objects(LakeRig):
    def test_records_choose_their_folder_and_stay_text(self):
        days = ["2026-03-15", "a/../b", ".hidden", "ü +&=?#%"]
        self.produce({"n": n, "day": days[n % 4]} for n in range(40))
        self.lake_pipeline({"dir": self.dir + "/day={{ value.day }}"})
        self.catch_up()
        self.assertEqual(self.archived(), list(range(40)))
        self.assertEqual(
            {key.split("/")[1] for key in self.files()},
            {"day=2026-03-15", "day=a%2F..%2Fb", "day=%2Ehidden", "day=ü +&=?#%25"},
        )
        self.assertRegex(self.files()[0], rf"/{self.topic}-[01]-\d{{20}}-[0-9a-f]{{20}}\.jsonl$")
        self.assertEqual(self.uploads(), [])

    def test_the_manuals_way_from_a_topic_to_a_query(self):
        self.fill(0, 50)
        (steps,) = blocks("docs/sinks/s3.md", "sh")
        places = {"BROKERS": BROKERS, "TOPIC": self.topic, "BUCKET": f"lake/{self.name}"}
        path = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        subprocess.check_output(
            ["sh", "-ec", steps],
            cwd=self.folder,
            env=os.environ | places | path,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
        )
        # DuckDB would have to download its S3 extension.
        for key in self.files():
            (self.folder / Path(key).name).write_bytes(BUCKET.read(key))
        found = duckdb.sql(f"SELECT count(*), sum(n) FROM '{self.folder}/*.parquet'").fetchall()
        self.assertEqual(found, [(50, sum(range(50)))])

    def test_a_silent_topic_gets_its_file_and_a_rewound_group_adds_nothing(self):
        self.lake_pipeline()
        member = self.member()
        self.fill(0, 10)
        self.await_commits()
        self.assertEqual(self.archived(), list(range(10)))
        member.stop()
        self.penstock("offsets reset", "--to", "earliest", "--sinks", "keep", "--execute")
        self.fill(10, 20)
        self.catch_up()
        self.assertEqual(self.archived(), list(range(20)))

    def test_a_large_file_goes_in_equal_parts_and_takes_no_more_memory(self):
        noise = random.Random(1).randbytes(50_000).hex()
        self.partitions = 1
        self.lake_pipeline({"roll": {"size": "1GiB", "age": "1h"}}, limits={"memory": "16MiB"})
        parts = []

        def count(request):
            if request.kind == "part":
                parts.append(len(request.body))
            self.proxy.requests.clear()
            return self.proxy.forward(request)

        self.proxy.intercept = count
        member = self.member()
        self.produce({"n": n, "noise": noise} for n in range(400))
        eventually(lambda: len(parts) >= 7)
        early = member.peak_mib()
        self.produce({"n": n, "noise": noise} for n in range(400, 1600))
        eventually(lambda: len(parts) >= 30)
        self.assertLess(member.peak_mib(), early + 50)
        self.assertEqual(self.files(), [])
        self.assertEqual(member.stop(), 0)
        self.assertEqual(set(parts[:-1]), {5 * 2**20})
        self.assertEqual(len(self.files()), 1)
        self.catch_up()
        self.assertEqual(self.archived(), list(range(1600)))

    def test_encryption_storage_class_a_private_ca_and_a_virtual_host(self):
        certificates = Path(os.environ["PENSTOCK_TEST_CERTIFICATES"])
        secure = self.enterContext(S3Proxy(STORE, certificates))
        self.fill(0, 4)
        options = {
            "encryption": "aws:kms",
            "kms_key_id": "alias/lake",
            "storage_class": "STANDARD_IA",
        }
        self.lake_pipeline({"s3": options | {"endpoint": secure.url}})
        self.assertIn("s3.ca_file", self.penstock("check", status=1))
        self.lake_pipeline(
            {"s3": options | {"endpoint": secure.url, "ca_file": str(certificates / "ca.pem")}}
        )
        self.catch_up()
        for request in secure.requests:
            is_new = request.kind in ("begin", "decide", "state", "put")
            sent = {
                name: request.headers.get(f"x-amz-{name}")
                for name in ("server-side-encryption-aws-kms-key-id", "storage-class")
            }
            self.assertEqual(
                list(sent.values()),
                [
                    "alias/lake" if is_new else None,
                    "STANDARD_IA" if request.kind == "begin" else None,
                ],
            )

        self.fill(4, 8)
        self.lake_pipeline(
            {
                "s3": {
                    "endpoint": f"http://localhost:{self.proxy.server_port}",
                    "addressing": "virtual",
                }
            }
        )
        self.catch_up()
        self.assertEqual(
            {each.headers["host"].split(":")[0] for each in self.proxy.requests}, {"lake.localhost"}
        )
        self.assertEqual(self.archived(), list(range(8)))

    def test_replays_resets_and_reloads(self):
        self.check_replays_resets_and_reloads({"roll": {"age": "1h"}}, self.archived)

    def test_the_gaps_are_found_among_more_than_a_thousand_lists(self):
        self.fill(0, 10)
        self.lake_pipeline(script=REFUSES_SEVENS)
        self.catch_up()
        folder = f"{self.name}/.penstock/{self.name}/out/{self.topic}-1"
        for n in range(1001):
            BUCKET.client.put_object(
                Bucket="lake", Key=f"{folder}/1{n:06}-1{n:06}-0.gaps.v1", Body=b""
            )
        self.lake_pipeline()
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 1})
        self.assertEqual(self.archived(), list(range(10)))


class Faults(LakeRig):
    partitions = 1

    def test_every_answer_can_be_lost(self):
        seen = set()

        def lose_each_first_answer(request):
            reply = self.proxy.forward(request)
            # A claim is not repeated unchanged, and neither is the probe.
            is_publishing = request.kind in STEPS and any(
                each[0] == "begin" for each in {*seen, (request.kind,)}
            )
            identity = request.kind, request.target.split("uploadId")[0], request.body
            if not is_publishing or identity in seen:
                return reply
            seen.add(identity)
            return LOST

        self.proxy.intercept = lose_each_first_answer
        self.lake_pipeline({"dir": self.dir + "/{{ value.n % 3 }}"}, script=REFUSES_SEVENS)
        member = self.member()
        for first in (0, 10, 20):
            self.fill(first, first + 10)
            self.await_commits()
        self.assertEqual({each[0] for each in seen}, set(STEPS))
        self.assertEqual(self.archived(), [n for n in range(30) if n % 10 != 7])
        self.assertNotIn("fenced", member.log)
        self.assertEqual(member.stop(), 0)

        # The uploads whose ids were lost are cleaned up by the next owner.
        self.assertNotEqual(self.uploads(), [])
        self.proxy.intercept = self.proxy.forward
        self.fill(30, 31)
        self.catch_up()
        self.assertEqual(self.uploads(), [])

    def test_a_crash_at_any_step_leaves_no_half_object_and_no_upload(self):
        self.lake_pipeline({"dir": self.dir + "/{{ value.n % 2 }}"}, source={"instance_id": "a"})
        self.check_crashes(STEPS)

    def test_a_frozen_member_replaces_no_object_and_adds_no_row(self):
        self.lake_pipeline(source={"properties": SHORT_SESSION})
        self.check_freezes(STEPS[1:])

    def test_completions_that_overlap_leave_the_data_whole(self):
        background = self.enterContext(ThreadPoolExecutor())

        def repeat(request):
            # The store clears away the spare parts after it has made the object, which takes time.
            for _ in range(200 if request.kind == "part" else 0):
                self.proxy.forward(request)
            if request.kind == "complete":
                before = self.files()
                background.submit(self.proxy.forward, request)
                wait_for("the object", lambda: self.files() != before, 60, every=0.002)
            return self.proxy.forward(request)

        self.proxy.intercept = repeat
        self.lake_pipeline()
        for n in range(3):
            self.fill(n, n + 1)
            self.catch_up()
        background.shutdown()
        self.assertEqual(FILER.without_data(BUCKET, self.files()), [])
        self.assertEqual(self.archived(), list(range(3)))

    def test_a_store_that_knows_no_condition_on_a_completion(self):
        self.proxy.intercept = lambda request: (
            error(501, "NotImplemented")
            if request.kind == "complete" and "if-none-match" in request.headers
            else self.proxy.forward(request)
        )
        self.fill(0, 10)
        self.lake_pipeline()
        self.assertNotIn("unavailable", self.catch_up())
        self.assertEqual(self.archived(), list(range(10)))

    def test_a_listed_upload_whose_object_exists_is_not_aborted(self):
        self.fill(0, 10)
        self.lake_pipeline()
        self.catch_up()
        # SeaweedFS lists the first like a completed upload that it has failed to clear away.
        published = self.files()[0]
        for key in (published, published + ".stray"):
            BUCKET.begin_upload(key)
        self.fill(10, 20)
        self.catch_up()
        self.assertEqual([upload["Key"] for upload in self.uploads()], [published])

        # That is also SeaweedFS's answer when it fails to list the parts.
        self.proxy.intercept = lambda request: (
            error(404, "NoSuchUpload")
            if request.method == "GET" and "uploadId" in request.target
            else self.proxy.forward(request)
        )
        self.fill(20, 30)
        self.catch_up()
        self.assertEqual([upload["Key"] for upload in self.uploads()], [published])
        self.assertEqual(self.archived(), list(range(30)))

    def test_an_upload_that_a_lifecycle_rule_aborts_is_never_committed(self):
        def abort_first(request):
            if request.kind == "complete":
                for upload in self.uploads():
                    BUCKET.client.abort_multipart_upload(Bucket="lake", **upload)
            return self.proxy.forward(request)

        self.proxy.intercept = abort_first
        self.fill(0, 10)
        self.lake_pipeline(source={"instance_id": "a"})
        for _ in range(2):
            member = self.member()
            eventually(lambda member=member: "nor its upload" in member.log)
            member.kill()
        self.assertEqual(self.group.committed(), 0)

        self.proxy.intercept = self.proxy.forward
        self.assertIn("run penstock offsets reset --to +0", member.log)
        eventually(
            lambda: (
                self.start("offsets", "reset", self.file.name, "--to", "+0", "--execute").wait()
                == 0
            )
        )
        self.catch_up()
        self.assertEqual(self.archived(), list(range(10)))

    def test_a_part_that_arrives_again_under_another_etag(self):
        def with_stale_etag(request):
            status, headers, body = self.proxy.forward(request)
            return status, {"ETag": f'"{"0" * 32}"'} if request.kind == "part" else headers, body

        self.proxy.intercept = with_stale_etag
        self.fill(0, 10)
        self.lake_pipeline()
        self.assertNotIn("unavailable", self.catch_up())
        self.assertEqual(self.archived(), list(range(10)))

    def test_many_claims_and_a_large_replay_get_through_a_store_that_often_fails(self):
        self.grow(40)
        self.fill(0, 200, partitions=[0])
        turns = itertools.count()
        self.proxy.intercept = lambda request: (
            error(503, "SlowDown") if next(turns) % 70 == 69 else self.proxy.forward(request)
        )
        sink = {"dir": self.dir + "/{{ value.n }}", "delivery": "at_least_once"}
        self.lake_pipeline(
            sink,
            script="if value.n >= 100 then reject('later') end",
            dead_letter={"stop_after": 1000},
        )
        self.catch_up()
        self.lake_pipeline(sink)
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 100})
        self.assertEqual(set(self.archived()), set(range(200)))

    def test_a_store_in_trouble_is_named_and_waited_out(self):
        troubles = [
            (None, error(503, "SlowDown"), "HTTP 503 SlowDown"),
            (None, error(400, "ExpiredToken"), "check the credentials from the environment"),
            (None, error(403, "RequestTimeTooSkewed"), "set this machine's clock"),
            (None, error(403, "AccessDenied"), "the rights that the manual's page on S3 lists"),
            (None, error(507, "XMinioStorageFull"), "XMinioStorageFull"),
            (None, (301, {"x-amz-bucket-region": "eu-west-1"}, b""), "AWS_REGION to eu-west-1"),
            ("decide", error(409, "ConditionalRequestConflict"), "ConditionalRequestConflict"),
            ("complete", error(200, "InternalError"), "HTTP 200 InternalError"),
            ("complete", (200, {}, b"  "), "cannot complete the upload"),
        ]
        self.lake_pipeline()
        member = self.member()
        for turn, (kind, reply, words) in enumerate(troubles):
            with self.subTest(words):
                self.proxy.intercept = lambda request, kind=kind, reply=reply: (
                    reply if kind in (None, request.kind) else self.proxy.forward(request)
                )
                self.fill(turn, turn + 1)
                eventually(lambda words=words: words in member.log)
                self.assertEqual(self.group.committed(), turn)
                self.proxy.intercept = self.proxy.forward
                self.await_commits()
        self.assertEqual(self.archived(), list(range(len(troubles))))
        self.assertNotIn("dead letter:", member.log)

    def test_a_store_that_ignores_conditions_is_refused_for_exactly_once(self):
        garage = Garage(self.folder / "garage")
        self.addCleanup(garage.stop)
        garage.start_with_bucket("lake")
        self.fill(0, 10)
        self.lake_pipeline({"s3": {"endpoint": garage.url}})
        self.assertIn("ignores If-None-Match", self.penstock("check", status=1))
        self.assertIn("ignores If-None-Match", self.penstock("run", "--until-end", status=1))
        self.assertEqual(Bucket(garage.url, "lake").keys(), [])

        self.lake_pipeline({"s3": {"endpoint": garage.url}, "delivery": "at_least_once"})
        self.catch_up()
        bucket = Bucket(garage.url, "lake")
        lines = b"".join(map(bucket.read, bucket.files())).splitlines()
        self.assertEqual(list(map(json.loads, lines)), numbered(0, 10))

    def test_check_finds_a_store_that_ignores_only_if_match(self):
        def without_if_match(request):
            request.headers.pop("if-match", None)
            return self.proxy.forward(request)

        self.lake_pipeline()
        self.assertIn(
            "a probe object under .penstock was written and removed", self.penstock("check")
        )
        self.assertEqual((BUCKET.keys(self.name), self.uploads()), ([], []))
        self.proxy.intercept = without_if_match
        self.assertIn("ignores If-Match", self.penstock("check", status=1))

    def test_a_member_without_a_temporary_folder_says_so(self):
        self.lake_pipeline()
        self.variables["TMPDIR"] = str(self.folder / "missing")
        self.assertIn("set TMPDIR to a writable folder", self.penstock("check", status=1))

"""Signing in to a catalog, and reaching a table's files."""

import json
import os
import random
import re

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from ..services.object_store import ACCESS_KEY, SECRET_KEY
from .rig import eventually
from .s3_proxy import error
from .tables import TableRig, refusal

DECLARED = {"schema": {"n": "long"}}


class Access(TableRig):
    def catalog_pipeline(self, **catalog):
        self.lake_pipeline(DECLARED | {"catalog": {"url": self.gate.url} | catalog})

    def forward_unsigned(self, request):
        request.headers.pop("authorization")
        return self.gate.forward(request)

    def test_a_token_and_the_catalogs_own_prefix(self):
        def answer(request):
            if request.headers["authorization"] != "Bearer sesame":
                return refusal(401, "NotAuthorizedException")
            if request.target == "/v1/config?warehouse=my%20shop":
                return 200, {}, b'{"defaults": {}, "overrides": {"prefix": "a%3Ab"}}'
            request.target = request.target.replace("/a%3Ab/", "/", 1) * ("a%3Ab" in request.target)
            return self.forward_unsigned(request)

        self.gate.intercept = answer
        self.fill(0, 4)
        self.catalog_pipeline(token="wrong", warehouse="my shop")
        self.assertIn("check catalog.token", self.penstock("check", status=1))
        self.catalog_pipeline(token="sesame", warehouse="my shop")
        self.assertNotIn("sesame", self.catch_up())
        self.assertEqual(self.numbers(), list(range(4)))

    def test_an_oauth2_token_is_renewed(self):
        issued = []

        def answer(request):
            if request.target == "/token":
                issued.append(f"token-{len(issued)}")
                return 200, {}, json.dumps({"access_token": issued[-1], "expires_in": 600}).encode()
            if request.headers["authorization"] != f"Bearer {issued[-1]}":
                return refusal(401, "NotAuthorizedException")
            return self.forward_unsigned(request)

        self.gate.intercept = answer
        oauth = {"token_url": f"{self.gate.url}/token", "client_id": "a", "client_secret": "secret"}
        self.catalog_pipeline(oauth2=oauth)
        member = self.member()
        for first in (0, 4):
            self.fill(first, first + 4)
            self.await_commits()
            issued.append("revoked")
        self.assertEqual((self.numbers(), len(issued)), (list(range(8)), 4))
        self.assertNotIn("unavailable", member.log)

    def test_sigv4_is_as_botocore_signs_it(self):
        def answer(request):
            names, signature = re.search(
                "/eu-west-1/glue/.*SignedHeaders=(.*), Signature=(.*)",
                request.headers["authorization"],
            ).groups()
            signed = {name: request.headers[name] for name in names.split(";")}
            expected = AWSRequest(
                request.method, self.gate.url + request.target, signed, request.body
            )
            expected.context["timestamp"] = signed["x-amz-date"]
            signer = SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "glue", "eu-west-1")
            text = signer.string_to_sign(expected, signer.canonical_request(expected))
            if signer.signature(text, expected) != signature:
                return refusal(403)
            request.target = request.target.replace("/a%3Ab/", "/").partition("?")[0]
            return self.forward_unsigned(request)

        self.gate.intercept = answer
        self.fill(0, 4)
        signing = {"service": "glue", "region": "eu-west-1"}
        self.catalog_pipeline(sigv4=signing, prefix="a%3Ab", warehouse="123:s3tables/a b")
        self.catch_up()
        self.assertEqual(self.numbers(), list(range(4)))

    def test_the_credentials_that_the_catalog_hands_out_are_used_and_renewed(self):
        keys = ["first"]

        def hand_out(request):
            status, headers, body = self.gate.forward(request)
            answer = json.loads(body)
            if request.method == "GET" and "metadata" in answer:
                self.assertEqual(
                    request.headers["x-iceberg-access-delegation"], "vended-credentials"
                )
                own = {"access-key-id": keys[-1], "secret-access-key": "s", "session-token": "t"}
                answer["config"] = {"s3.endpoint": self.proxy.url, "s3.access-key-id": "general"}
                answer["storage-credentials"] = [
                    {"prefix": self.dir, "config": {f"s3.{k}": v for k, v in own.items()}},
                    {"prefix": "s3://lake", "config": {"s3.access-key-id": "wider"}},
                ]
            return status, headers, json.dumps(answer).encode()

        for name in ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            del os.environ[name]
        self.gate.intercept = hand_out
        self.lake_pipeline(DECLARED | {"location": self.dir})
        self.proxy.accounts = {"first": Credentials("first", "s", "t")}
        self.member()
        self.fill(0, 4)
        self.await_commits()
        keys.append("second")
        self.proxy.accounts = {"second": Credentials("second", "s", "t")}
        self.fill(4, 8)
        self.await_commits()
        self.assertEqual(self.numbers(), list(range(8)))

    def test_a_large_file_goes_in_parts_and_is_written_again_if_its_upload_is_aborted(self):
        aborted = []

        def abort_first(request):
            if request.kind != "complete" or aborted:
                return self.proxy.forward(request)
            aborted.append(request)
            return error(404, "NoSuchUpload")

        self.proxy.intercept = abort_first
        self.produce(
            {"n": n, "noise": random.Random(n).randbytes(25_000).hex()} for n in range(600)
        )
        sink = {"schema": {"n": "long", "noise": "string"}, "location": self.dir}
        self.lake_pipeline(sink | {"commit_every": "3s", "concurrency": 2, "compression": "none"})
        self.member()
        eventually(lambda: aborted)
        self.await_commits()
        self.assertEqual((self.numbers(), self.strays()), (list(range(600)), []))

"""The Elasticsearch sink, against a real OpenSearch node."""

import json
import os
import random

from ..services.search import ask
from ..services.web import serve
from .rig import eventually, numbered
from .topics import TopicRig

URL = os.environ["PENSTOCK_TEST_OPENSEARCH"]
QUICK_RETRY = {"backoff": "10ms", "max_backoff": "100ms"}
NUMBERS = {"mappings": {"properties": {"n": {"type": "long"}}}}


class SearchRig(TopicRig):
    partitions = 1

    def search(self, script=None, **settings):
        sink = {"type": "elasticsearch", "url": URL, "index": self.name} | settings
        self.pipeline(
            {"search": sink},
            script,
            {"key_format": "json" if "id" in sink else "text"},
            retry=QUICK_RETRY,
        )

    def documents(self, index=None):
        ask(f"{URL}/{index or self.name}/_refresh", "POST")
        hits = ask(f"{URL}/{index or self.name}/_search?size=10000")["hits"]["hits"]
        return {hit["_id"]: hit["_source"] for hit in hits}

    def rewind(self):
        self.penstock("offsets reset", "--to", "earliest", "--execute")


class Documents(SearchRig):
    def test_a_repeat_does_no_harm_and_a_mapping_error_is_one_dead_letter(self):
        ask(f"{URL}/{self.name}", "PUT", NUMBERS)
        self.produce([{"n": 0}, {"n": "x"}, [1], b'{"n":\n 3}'])
        self.search(compression="gzip")
        self.assertIn("OpenSearch 2.19.6 answers", self.penstock("check"))
        self.catch_up()
        (mapping, message), (shape, _) = sorted(self.letters())
        self.assertEqual(
            (mapping, shape), ("elasticsearch_mapper_parsing_exception", "not_an_object")
        )
        self.assertIn("failed to parse field [n] of type [long]", message)
        self.rewind()
        self.catch_up()
        self.assertEqual(self.documents(), {f"{self.topic}-0-{n}": {"n": n} for n in (0, 3)})

    def test_records_choose_the_index_and_parts_have_their_own_ids(self):
        self.produce([{"to": "a"}, {"to": "b"}, {"to": 'c"},{'}])
        self.search(
            index=self.name + "-{{ value.to }}",
            script="return {record:with(value), record:with(value)}",
        )
        self.catch_up()
        self.assertEqual(
            set(self.documents(self.name + "-b")), {f"{self.topic}-0-1-1", f"{self.topic}-0-1-2"}
        )
        self.assertEqual([kind for kind, _ in self.letters()], ["invalid_index"] * 2)

    def test_the_recipe_ends_as_the_topic_does_in_any_order_and_after_a_rewind(self):
        chance = random.Random(1)
        records = [
            (chance.randrange(30), None if chance.random() < 0.2 else {"n": n}) for n in range(600)
        ]
        expected = {str(key): value for key, value in dict(records).items() if value}
        self.send(records)
        self.run_example("sinks/elasticsearch", SEARCH_URL=URL, INDEX=self.name)
        self.assertEqual(self.documents(), expected)
        self.search(
            index=self.name + "-2",
            id="key",
            tombstones="delete",
            order="none",
            concurrency="auto",
            batch={"records": 7},
        )
        for _ in range(2):
            self.rewind()
            self.catch_up()
            self.assertEqual(self.documents(self.name + "-2"), expected)

    def test_a_replay_neither_undoes_an_update_nor_a_delete_that_the_server_has_forgotten(self):
        ask(f"{URL}/{self.name}", "PUT", {"settings": {"gc_deletes": "0s"}})
        bad = {"n": 0, "bad": True}
        self.send([(1, bad), (2, bad), (3, bad), (1, {"n": 1}), (2, None)])
        self.search(id="key", tombstones="delete", script="if value.bad then reject('bad') end")
        self.catch_up()
        self.search(id="key", tombstones="delete")
        self.assertEqual(
            self.report("dlq replay", "--execute")["results"], {"delivered": 1, "superseded": 2}
        )
        self.assertEqual(self.documents(), {"1": {"n": 1}, "3": bad})

    def test_an_id_that_moves_to_a_new_partition_is_not_skipped_silently(self):
        self.send([(1, {"n": n}) for n in range(5)])
        self.search(id="key")
        self.catch_up()
        self.grow(2)
        self.send([(1, {"n": 9})], partition=1)
        self.assertIn("two partitions have the same", self.penstock("check"))
        self.catch_up()
        self.assertEqual([kind for kind, _ in self.letters()], ["version_conflict"])
        self.search(id="key", version="timestamp")
        self.report("dlq replay", "--execute")
        self.assertEqual(self.documents(), {"1": {"n": 9}})

    def test_nor_is_one_from_another_topic(self):
        self.send([(1, {"n": n}) for n in range(5)])
        self.search(id="key")
        self.catch_up()
        other = self.create_topic(self.topic + "-other")
        self.send([(1, {"n": 9})], other)
        self.file.write_text(
            self.file.read_text().replace(f'"topics": "{self.topic}"', f'"topics": "{other}"')
        )
        self.catch_up()
        self.assertEqual([kind for kind, _ in self.letters()], ["version_conflict"])

    def test_what_an_error_quotes_of_its_document_changes_no_verdict(self):
        ask(f"{URL}/{self.name}", "PUT", {"mappings": {"properties": {"d": {"type": "date"}}}})
        self.produce([{"d": "x" * 600_000}, {"pipeline with id [": [1, "a"]}, {"n": 1}])
        self.search()
        self.assertNotIn("unavailable", self.catch_up())
        self.assertEqual((list(self.documents().values()), len(self.letters())), ([{"n": 1}], 2))

    def test_a_version_of_ones_own_decides(self):
        self.send([(1, {"n": 5}), (1, {"n": 4})])
        self.search(id="key", version="value.n")
        self.assertIn("has a newer document with its id", self.catch_up())
        self.assertEqual(self.documents(), {"1": {"n": 5}})

    def test_a_data_stream(self):
        ask(
            f"{URL}/_index_template/{self.name}",
            "PUT",
            {"index_patterns": [self.name], "data_stream": {}},
        )
        self.produce(
            [{}, {"@timestamp": "2020-01-01T00:00:00Z"}, {"n": 2}], timestamp=1767225600123
        )
        self.search(data_stream=True)
        self.assertIn("not a data stream yet", self.penstock("check"))
        self.search()
        member = self.member()
        eventually(lambda: "set data_stream: true" in member.log)
        self.search(data_stream=True)
        self.reload(member)
        self.await_commits()
        member.stop()
        self.rewind()
        self.assertIn("dead-lettered 0", self.catch_up())
        stamp = {"@timestamp": "2026-01-01T00:00:00.123Z"}
        self.assertCountEqual(
            self.documents().values(),
            [stamp, {"@timestamp": "2020-01-01T00:00:00Z"}, stamp | {"n": 2}],
        )


class Outages(SearchRig):
    def test_no_state_of_an_index_makes_a_dead_letter(self):
        index = f"{URL}/{self.name}"
        ask(index, "PUT")
        self.search(pipeline=self.name, timeout="5s")
        member = self.member()

        def block(name, is_on):
            return lambda: ask(f"{index}/_settings", "PUT", {f"index.blocks.{name}": is_on})

        troubles = [
            (
                "does not exist",
                lambda: None,
                lambda: ask(f"{URL}/_ingest/pipeline/{self.name}", "PUT", {"processors": []}),
            ),
            ("FORBIDDEN", block("write", True), block("write", False)),
            (
                "TOO_MANY_REQUESTS",
                block("read_only_allow_delete", True),
                block("read_only_allow_delete", None),
            ),
            (
                "index_closed",
                lambda: ask(f"{index}/_close", "POST"),
                lambda: ask(f"{index}/_open", "POST"),
            ),
        ]
        for number, (words, begin, end) in enumerate(troubles):
            begin()
            self.produce(numbered(number, number + 1))
            eventually(lambda words=words: words in member.log)
            self.assertEqual(self.group.committed(), number)
            end()
            self.await_commits()
        self.assertCountEqual(self.documents().values(), numbered(0, 4))

    def test_a_rejection_for_load_is_retried_alone_and_the_key_is_sent(self):
        requests = []

        def busy(request):
            lines = request.body.splitlines()
            requests.append(
                (request.headers["Authorization"], [json.loads(each)["n"] for each in lines[1::2]])
            )
            full = {
                "status": 429,
                "error": {"type": "es_rejected_execution_exception", "reason": "full"},
            }
            items = [
                full if n < 2 and len(requests) == 1 else {"status": 201} for n in requests[-1][1]
            ]
            return 200, json.dumps({"items": [{"index": item} for item in items]})

        # The first has the id and the version of the last, which a retry would therefore replace.
        self.send(zip((7, 8, 7), numbered(0, 3), strict=True))
        self.search(
            url=serve(self, busy),
            api_key="a2V5",
            id="key",
            version="1",
            concurrency="auto",
            batch={"records": 3, "wait": "5s"},
        )
        self.assertNotIn("unavailable", self.catch_up())
        self.assertEqual(requests, [("ApiKey a2V5", [0, 1, 2]), ("ApiKey a2V5", [1])])

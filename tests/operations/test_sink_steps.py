"""Steps under a sink, with dead letters, replays and reloads."""

from .rig import Rig, eventually


class StepsUnderASink(Rig):
    partitions = 1

    def sinks(self, script, **settings):
        steps = [
            {"use": "split", "params": {"field": "value.items"}},
            {
                "name": "mine",
                "script": f"return function(record) local value = record.value {script} end",
            },
        ]
        return {
            "db": self.table(transforms=steps, delivery="exactly_once", **settings),
            "out": {"type": "file", "path": "out.jsonl"},
        }

    def setUp(self):
        super().setUp()
        self.produce({"n": n, "items": [{"n": 2 * n}, {"n": 2 * n + 1}]} for n in range(10))

    def test_their_dead_letters_are_replayed_to_that_sink_alone(self):
        self.sql("CREATE TABLE t (n int)")
        self.pipeline(self.sinks("if value.n % 5 == 0 then reject('five') end"))
        self.catch_up()
        self.assertEqual(self.letters(), [("script_error", 'step "mine": five')] * 4)
        self.pipeline(self.sinks(""))
        self.assertEqual(
            self.report("dlq replay", "--sink", "db", "--execute")["results"], {"delivered": 4}
        )
        self.report("dlq replay", "--again", "--execute")
        self.assertEqual((self.rows(), self.written()), (list(range(20)), list(range(10))))

    def test_a_reload_changes_them_while_their_sink_is_down(self):
        self.pipeline(self.sinks(""))
        member = self.member()
        eventually(lambda: self.written() == list(range(10)))
        self.pipeline(self.sinks("if value.n % 2 == 1 then return false end", create=True))
        self.reload(member)
        self.await_commits()
        self.assertEqual((self.rows(), self.written()), (list(range(0, 20, 2)), list(range(10))))

"""How fields find their columns."""

from .rig import Rig


class Names(Rig):
    partitions = 1

    def test_fields_match_in_snake_case_and_as_postgres_cuts_them(self):
        long = "é" * 31 + "xé"
        self.produce(
            [
                {"eventId": 1, "HTTPStatus": 200, long + "1": "a"},
                {"eventId": 2, "event_id": 3},
                {"eventId": 4, long + "1": "a", long + "2": "b"},
                {"event_id": 5, "addedLater": True, long * 9: "c"},
            ]
        )
        sink = self.table(
            names="snake_case", create=True, unknown_fields="add_columns", batch={"records": 1}
        )
        self.pipeline({"db": sink})
        self.catch_up()
        found = self.sql(f'SELECT event_id, http_status, "{long}", added_later FROM t ORDER BY 1')
        self.assertEqual(found, ["1|200|a|", "5||c|t"])
        self.assertEqual([kind for kind, _ in self.letters()], ["name_collision"] * 2)
        self.assertIn('"eventId" and "event_id"', self.letters()[0][1])

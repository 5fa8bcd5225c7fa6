"""A record's arrays go to child tables, in the parent's transaction."""

import os
import random

from .rig import Rig, eventually

SEED = int(os.environ.get("PENSTOCK_TEST_SEED", "1"))
TABLES = """
CREATE TABLE orders (order_id int PRIMARY KEY, status text, v int);
CREATE TABLE items (order_id int NOT NULL REFERENCES orders, line int, sku_code text,
                    qty int CHECK (qty > 0), PRIMARY KEY (order_id, line));
CREATE TABLE tags (owner int REFERENCES orders DEFERRABLE INITIALLY DEFERRED, tag text);
"""
ITEMS = {
    "table": "items",
    "rows": "value.items",
    "parent": {"order_id": "order_id"},
    "index": "line",
}
TAGS = {
    "table": "tags",
    "rows": "value.tags",
    "parent": {"owner": "order_id"},
    "columns": {"tag": "value"},
}
STATE = """
SELECT concat_ws(' ', 'order', order_id, status) FROM orders UNION ALL
SELECT concat_ws(' ', 'item', order_id, line, sku_code, qty) FROM items UNION ALL
SELECT concat_ws(' ', 'tag', owner, tag) FROM tags"""


def random_orders(chance, count):
    for n in range(count):
        key = chance.randrange(n // 40 * 8, n // 40 * 8 + 12)
        value = {"orderId": key, "status": f"s{n}", "v": n + chance.randrange(-30, 30)}
        if chance.random() < 0.7:
            quantities = [
                chance.choices([1, 2, 0, "many"], [20, 20, 1, 1])[0]
                for _ in range(chance.randrange(4))
            ]
            value["items"] = [{"skuCode": f"k{n}", "qty": qty} for qty in quantities]
        if chance.random() < 0.4:
            value["tags"] = chance.choice([None, [], [f"a{n}", "b"]])
        yield key, None if chance.random() < 0.15 else value


def model(records, keeps):
    """The rows and the offsets of the dead letters. `keeps` is asked whether a stored order stays."""
    orders, refused = {}, []
    for offset, (key, value) in enumerate(records):
        if value is None:
            orders.pop(key, None)
        elif key in orders and keeps(orders[key], value):
            continue
        elif any(item["qty"] not in (1, 2) for item in value.get("items", [])):
            refused.append(offset)
        else:
            orders[key] = orders.get(key, {}) | value
    rows = []
    for key, order in orders.items():
        rows.append(f"order {key} {order['status']}")
        items = enumerate(order.get("items", []), 1)
        rows += [f"item {key} {line} {item['skuCode']} {item['qty']}" for line, item in items]
        rows += [f"tag {key} {tag}" for tag in order.get("tags") or []]
    return sorted(rows), refused


class Children(Rig):
    partitions = 1

    def orders(self, **settings):
        sink = {
            "mode": "upsert",
            "tombstones": "delete",
            "names": "snake_case",
            "children": [ITEMS, TAGS],
        }
        return {"db": self.table("orders", **sink | settings)}

    def test_orders_end_as_a_model_says_at_every_batch_size(self):
        records = list(random_orders(random.Random(SEED), 400))
        self.send(records)
        never = lambda *_: False  # noqa: E731
        trigger = (
            "CREATE OR REPLACE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';"
            "CREATE TRIGGER f BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION f()"
        )
        cases = [({"batch": {"records": size}}, never, "") for size in (1, 7, 10_000)] + [
            ({"delivery": "exactly_once"}, never, ""),
            ({"unknown_fields": "reject"}, never, "CREATE UNIQUE INDEX ON orders (status)"),
            ({}, never, trigger),
            ({"version": "v"}, lambda stored, new: stored["v"] > new["v"], ""),
            ({"mode": "insert_ignore"}, lambda *_: True, ""),
        ]
        for turn, (settings, keeps, more) in enumerate(cases):
            with self.subTest(settings=settings, more=more):
                self.sql(f"DROP TABLE IF EXISTS orders, items, tags; {TABLES} {more}")
                group = f"{self.name}-{turn}"
                self.pipeline(self.orders(**settings), source={"group": group})
                self.catch_up()
                letters = self.consume(group + ".dlq")
                refused = sorted(int(each["headers"]["dlq.offset"]) for each in letters)
                self.assertEqual((sorted(self.sql(STATE)), refused), model(records, keeps))
                self.assertIn("child table items: ", letters[0]["headers"]["dlq.error.message"])

    def test_kills_and_a_reload_repeat_no_child_with_exactly_once(self):
        self.sql("CREATE TABLE orders (n int); CREATE TABLE items (n int, qty int)")
        child = {"table": "items", "rows": "value.items", "parent": {"n": "n"}}
        sink = self.table("orders", delivery="exactly_once", children=[child], batch={"records": 5})
        self.pipeline({"db": sink}, source={"instance_id": "a"})
        for turn in range(3):
            self.produce(
                {"n": n, "items": [{"qty": 1}] * 2} for n in range(turn * 600, turn * 600 + 600)
            )
            member = self.member()
            eventually(lambda turn=turn: len(self.rows("orders")) > turn * 600)
            if turn == 1:
                self.reload(member)
            member.kill()
        self.catch_up()
        self.assertEqual(self.rows("orders"), list(range(1800)))
        self.assertEqual(self.rows("items"), sorted([*range(1800)] * 2))

    def test_children_follow_an_id_that_the_database_makes(self):
        self.sql(
            "CREATE TABLE orders (id serial PRIMARY KEY, code bytea UNIQUE);"
            "CREATE TABLE items (order_id int REFERENCES orders, code bytea, sku text)"
        )
        child = {
            "table": "items",
            "rows": "value.items",
            "parent": {"order_id": "id", "code": "code"},
        }

        def order(code, *skus):
            return {"code": code}, {"code": code, "items": [{"sku": sku} for sku in skus]}

        self.send(
            [
                order("a", "1", "2"),
                order("b", "3"),
                order("a", "4"),
                order("c", "5"),
                ({"code": "b"}, None),
            ]
        )
        self.pipeline(self.orders(key=["code"], children=[child]))
        self.catch_up()
        joined = "SELECT encode(i.code, 'escape'), sku FROM items i LEFT JOIN orders o ON id = order_id AND o.code = i.code WHERE id > 0 ORDER BY 1"
        self.assertEqual(
            (self.sql(joined), self.sql("SELECT count(*) FROM items")), (["a|4", "c|5"], ["2"])
        )

        self.pipeline({"db": self.table("orders", children=[child])})
        self.send([order("d", "6")])
        self.catch_up()
        self.assertRegex(str(self.letters()), 'missing_key.*set "key"')

    def test_children_are_replaced_under_another_spelling_or_another_link(self):
        self.sql(
            "CREATE TABLE orders (id uuid PRIMARY KEY, code text, note text); CREATE TABLE items (id uuid, code text, n int)"
        )
        name = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
        self.send(
            [
                (1, {"id": name, "code": "a", "note": "first", "items": [{"n": 1}]}),
                (1, {"id": name.upper(), "code": "b", "items": [{"n": 2}]}),
            ]
        )
        for column in ("id", "code"):
            self.sql("TRUNCATE orders, items")
            child = {"table": "items", "rows": "value.items", "parent": {column: column}}
            self.pipeline(self.orders(children=[child]), source={"group": self.name + column})
            self.catch_up()
            self.assertEqual(self.rows("items"), [2])

    def test_child_tables_are_created_and_widened(self):
        self.send([({"orderId": 1}, {"orderId": 1, "items": [{"skuCode": "a", "orderId": 1}]})])
        self.pipeline(self.orders(create=True, unknown_fields="add_columns"))
        self.catch_up()
        self.send([({"orderId": 1}, {"orderId": 1, "items": [{"unitPrice": 1.5}], "tags": ["t"]})])
        self.catch_up()
        self.assertEqual(
            self.sql("TABLE orders; TABLE items; TABLE tags"), ["1", "1|1||1.5", "1|t"]
        )
        self.assertEqual(
            self.sql("SELECT pg_typeof(order_id), unit_price FROM items"), ["bigint|1.5"]
        )
        self.assertNotIn("CREATE INDEX", self.penstock("check"))

    def test_bad_arrays_and_settings_are_named(self):
        self.sql(TABLES)
        self.send((1, {"orderId": 1, "items": items}) for items in ({"qty": 1}, [5], [{"qty": 1}]))
        self.pipeline(self.orders())
        self.assertIn("run CREATE INDEX ON", self.penstock("check"))
        self.assertIn('"items":[{"qty": 1}]', self.penstock("preview", "--json"))
        self.catch_up()
        self.assertEqual([kind for kind, _ in self.letters()], ["not_an_array", "not_an_object"])
        for child, said in (
            (ITEMS | {"parent": {"order_id": "oder_id"}}, 'no column "oder_id"'),
            (ITEMS | {"parent": {"oder_id": "order_id"}}, 'no column "oder_id"'),
            (TAGS | {"columns": {"teg": "value"}}, 'no column "teg"'),
            (ITEMS | {"table": "itmes"}, "table itmes does not exist"),
        ):
            self.pipeline(self.orders(children=[child]))
            self.assertIn(said, self.penstock("check", status=1))
        self.pipeline(self.orders(children=[ITEMS, ITEMS]))
        self.assertIn("a table of its own", self.penstock("validate", status=2))

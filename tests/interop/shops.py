"""A source database for Debezium, which changes at random: five related tables and two wide ones."""

import itertools
import random

from .column_types import LARGE, MARIADB, POSTGRES, POSTGRES_SETUP

# Each has `id`, `note` and its foreign keys. Parents come first.
PARENTS = {
    "customers": [],
    "products": [],
    "orders": ["customers"],
    "order_lines": ["orders", "products"],
    "payments": ["orders"],
}


def definitions(wide_tables, type_of):
    statements = [
        f"CREATE TABLE {table} (id bigint PRIMARY KEY, note varchar(40)"
        + "".join(f", {each}_id bigint NOT NULL REFERENCES {each} (id)" for each in parents)
        + ");"
        for table, parents in PARENTS.items()
    ]
    for table, columns in wide_tables.items():
        listed = "".join(f", c{place} {type_of(each)}" for place, each in enumerate(columns))
        statements.append(
            f"CREATE TABLE {table} (id bigint PRIMARY KEY, note varchar(40){listed});"
        )
    return "\n".join(statements)


class Shop:
    """It keeps the keys in step, so each statement works without a cascade."""

    def __init__(self, query, wide_tables, seed):
        self.query = query
        self.wide_tables = wide_tables
        self.tables = [*PARENTS, *wide_tables]
        self.has_added_column = False
        self._random = random.Random(seed)
        self._numbers = itertools.count(1)
        # For each table and key, the keys of the row's parents.
        self._rows = {table: {} for table in self.tables}

    def fill(self):
        """Every value of every column is in some row."""
        inserts = [self._insert(table) for table in PARENTS for _ in range(5)]
        for table, columns in self.wide_tables.items():
            most = max(len(column.values) for column in columns)
            inserts += [self._insert(table, turn) for turn in range(most + 1)]
        self.query("\n".join(inserts))

    def change(self, count):
        actions = [self._insert] * 3 + [self._update] * 3 + [self._delete, self._change_key]
        choose = self._random.choice
        statements = (choose(actions)(choose(self.tables)) for _ in range(count))
        self.query("\n".join(statements))

    def add_column(self):
        self.has_added_column = True
        self.query("ALTER TABLE orders ADD COLUMN shipped date;")
        self.query("UPDATE orders SET shipped = '2026-03-15' WHERE id % 2 = 0;")
        self.query(self._insert("orders"))

    def truncate(self, table):
        self._rows[table].clear()
        self.query(f"TRUNCATE {table};")

    def _value(self, column, turn=None):
        values = [*column.values, "NULL"]
        return self._random.choice(values) if turn is None else values[turn % len(values)]

    def _insert(self, table, turn=None):
        if not all(self._rows[each] for each in PARENTS.get(table, [])):
            return ""
        parents = {
            each: self._random.choice(list(self._rows[each])) for each in PARENTS.get(table, [])
        }
        self._rows[table][key := next(self._numbers)] = parents
        values = {"id": key} | {f"{each}_id": parent for each, parent in parents.items()}
        for place, column in enumerate(self.wide_tables.get(table, [])):
            values[f"c{place}"] = self._value(column, turn)
        listed = ", ".join(map(str, values.values()))
        return f"INSERT INTO {table} ({', '.join(values)}) VALUES ({listed});"

    def _update(self, table):
        if not self._rows[table]:
            return ""
        changes = f"note = 'n{next(self._numbers)}'"
        if columns := self.wide_tables.get(table):
            place = self._random.randrange(len(columns))
            changes += f", c{place} = {self._value(columns[place])}"
        key = self._random.choice(list(self._rows[table]))
        return f"UPDATE {table} SET {changes} WHERE id = {key};"

    def _children(self, table, key):
        return [
            (child, own)
            for child, rows in self._rows.items()
            for own, parents in rows.items()
            if parents.get(table) == key
        ]

    def _delete(self, table, key=None):
        if len(self._rows[table]) < 10 and key is None:
            return ""
        key = key or self._random.choice(list(self._rows[table]))
        first = "".join(self._delete(*child) for child in self._children(table, key))
        del self._rows[table][key]
        return f"{first}DELETE FROM {table} WHERE id = {key};"

    def _change_key(self, table):
        free = [key for key in self._rows[table] if not self._children(table, key)]
        # Postgres would not send the large values of such a row.
        if not free or table == "large":
            return ""
        old, new = self._random.choice(free), next(self._numbers)
        self._rows[table][new] = self._rows[table].pop(old)
        return f"UPDATE {table} SET id = {new} WHERE id = {old};"

    def selection(self, table, text_of, left_out=lambda _: False):
        """`text_of` gives the SQL for a wide table's column."""
        names = ["id", "note", *(f"{each}_id" for each in PARENTS.get(table, []))]
        names += ["cast(shipped AS date)"] if table == "orders" and self.has_added_column else []
        for place, column in enumerate(self.wide_tables.get(table, [])):
            if not left_out(column):
                names.append(text_of(column).format(f"c{place}"))
        return names


class PostgresShop(Shop):
    def __init__(self, query, seed):
        super().__init__(query, {"types": POSTGRES, "large": LARGE}, seed)
        self.mirror_definitions = definitions(self.wide_tables, lambda column: column.type)
        query(POSTGRES_SETUP + self.mirror_definitions)
        # Its rows are so wide that some values lie out of line, which a key change would not send.
        query("ALTER TABLE types REPLICA IDENTITY FULL")

    @staticmethod
    def source_text(column):
        return column.as_text or f"{{}}::text::{column.type}"

    mirror_text = source_text


class MariaShop(Shop):
    def __init__(self, query, seed):
        super().__init__(query, {"types": MARIADB}, seed)
        self.mirror_definitions = definitions(self.wide_tables, lambda column: column.mirror_type)
        query(definitions(self.wide_tables, lambda column: column.type))

    @staticmethod
    def source_text(column):
        return column.as_text

    @staticmethod
    def mirror_text(column):
        return column.mirror_text

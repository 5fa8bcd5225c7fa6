"""Judges a run from the outside. It knows the records and the promise, and nothing of the runtime."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

KEYS = 200


def is_garbage(number: int) -> bool:
    return number % 200 == 7


def is_refused_by_table(number: int) -> bool:
    return number % 200 == 108


def is_held(number: int) -> bool:
    """Some versions of the steps reject it, and a replay must then deliver it."""
    return number % 50 == 13


def is_dropped(number: int) -> bool:
    return number % 20 == 0


def key_of(number: int) -> int:
    return number * 7919 // 3 % KEYS


def make_record(number: int) -> tuple[str, str]:
    value = json.dumps(
        {
            "n": number,
            "keep": not is_dropped(number),
            "ok": not is_refused_by_table(number),
            "held": is_held(number),
        }
    )
    return str(key_of(number)), value[:-1] if is_garbage(number) else value


def number_in(text: str) -> int:
    match = re.match(r'\{"n": ?(\d+),', text)
    if match is None:
        raise ValueError(f"not a record of this run: {text!r}")
    return int(match[1])


class Letter(NamedTuple):
    number: int
    # Where it failed.
    component: str
    id: str


@dataclass
class Findings:
    records: int = 0
    lost: int = 0
    repeated: int = 0
    repeated_dead_letters: int = 0
    out_of_order: int = 0
    wrongly_dead_lettered: int = 0
    wrongly_delivered: int = 0
    wrong_totals: int = 0

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            *(getattr(self, each.name) + getattr(other, each.name) for each in fields(self))
        )

    def __str__(self) -> str:
        return ", ".join(
            f"{getattr(self, each.name):,} {each.name.replace('_', ' ')}" for each in fields(self)
        )

    def keeps_promise(self) -> bool:
        misplaced = self.out_of_order + self.wrongly_dead_lettered + self.wrongly_delivered
        return self.lost + misplaced + self.wrong_totals == 0


def repeats_in(numbers: Iterable[int]) -> Counter[int]:
    counts = Counter(numbers)
    return counts - Counter(counts.keys())


def without_repeats(numbers: list[int], allowed: Counter[int]) -> list[int]:
    """Keeps each first arrival, and the repeats beyond those that are allowed."""
    seen: Counter[int] = Counter()
    kept = []
    for number in numbers:
        if not 0 < seen[number] <= allowed[number]:
            kept.append(number)
        seen[number] += 1
    return kept


def count_out_of_order(numbers: list[int], partitions: Mapping[int, int]) -> int:
    """Of first arrivals: a crash may repeat earlier records, but none may overtake one of its key.

    A key moves when partitions are added, and a replayed record comes late.
    """
    latest: dict[tuple[int, int], int] = {}
    late = 0
    for number in dict.fromkeys(n for n in numbers if n in partitions and not is_held(n)):
        queue = key_of(number), partitions[number]
        late += number < latest.get(queue, -1)
        latest[queue] = max(number, latest.get(queue, -1))
    return late


def count_wrong_totals(acknowledged: Iterable[int], totals: dict[int, int]) -> int:
    """Each key's total is to be the sum of its records' numbers."""
    expected: Counter[int] = Counter()
    for number in acknowledged:
        if not is_dropped(number) and not is_garbage(number):
            expected[key_of(number)] += number
    return sum(expected[key] != totals.get(key, 0) for key in {*expected, *totals})


def check(
    acknowledged: Mapping[int, int],
    sinks: dict[str, list[int]],
    letters: list[Letter],
    unordered: Collection[str] = (),
) -> Findings:
    """`acknowledged` has each record's partition, and `sinks` each one's records as they came."""
    findings = Findings(records=len(acknowledged))

    def failing_place(number: int) -> str | None:
        return "source" if is_garbage(number) else "table" if is_refused_by_table(number) else None

    # The held records have been replayed, so their letters excuse no sink.
    lettered = {(each.number, each.component) for each in letters if each.component != "hold"}
    findings.wrongly_dead_lettered = sum(
        component != ("hold" if is_held(number) else failing_place(number))
        for number, component, _ in set(letters)
    )
    findings.repeated_dead_letters = len(letters) - len(set(letters))
    for name, numbers in sinks.items():
        present = set(numbers)
        findings.repeated += len(numbers) - len(present)
        if name not in unordered:
            findings.out_of_order += count_out_of_order(numbers, acknowledged)
        findings.wrongly_delivered += sum(
            is_dropped(n) or failing_place(n) in ("source", name) for n in present
        )
        findings.lost += sum(
            n not in present
            and not is_dropped(n)
            and (n, "source") not in lettered
            and (n, name) not in lettered
            for n in acknowledged
        )
    return findings

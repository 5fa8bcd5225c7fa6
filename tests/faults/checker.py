"""Judges a run from the outside. It knows the records and the promise, and nothing of the runtime."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields

KEYS = 200


def is_garbage(number: int) -> bool:
    return number % 200 == 7


def is_refused_by_table(number: int) -> bool:
    return number % 200 == 108


def is_dropped(number: int) -> bool:
    return number % 20 == 0


def key_of(number: int) -> int:
    return number * 7919 // 3 % KEYS


def make_record(number: int) -> tuple[str, str]:
    value = json.dumps(
        {"n": number, "keep": not is_dropped(number), "ok": not is_refused_by_table(number)}
    )
    return str(key_of(number)), value[:-1] if is_garbage(number) else value


def number_in(text: str) -> int:
    match = re.match(r'\{"n": ?(\d+),', text)
    if match is None:
        raise ValueError(f"not a record of this run: {text!r}")
    return int(match[1])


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


def count_out_of_order(numbers: list[int]) -> int:
    """Of first arrivals: a crash may repeat earlier records, but none may overtake one of its key."""
    latest: dict[int, int] = {}
    late = 0
    for number in dict.fromkeys(numbers):
        late += number < latest.get(key_of(number), -1)
        latest[key_of(number)] = max(number, latest.get(key_of(number), -1))
    return late


def count_wrong_totals(acknowledged: Iterable[int], totals: dict[int, int]) -> int:
    """Each key's total is to be the sum of its records' numbers."""
    expected: Counter[int] = Counter()
    for number in acknowledged:
        if not is_dropped(number) and not is_garbage(number):
            expected[key_of(number)] += number
    return sum(expected[key] != totals.get(key, 0) for key in {*expected, *totals})


def check(
    acknowledged: Iterable[int], sinks: dict[str, list[int]], letters: list[tuple[int, str]]
) -> Findings:
    """`sinks` has each one's records in order of arrival; `letters` the record and where it failed."""
    taken = list(acknowledged)
    findings = Findings(records=len(taken))

    def failing_place(number: int) -> str | None:
        return "source" if is_garbage(number) else "table" if is_refused_by_table(number) else None

    lettered = Counter(letters)
    findings.wrongly_dead_lettered = sum(
        place != failing_place(number) for number, place in lettered
    )
    findings.repeated_dead_letters = len(letters) - len(lettered)
    for name, numbers in sinks.items():
        held = set(numbers)
        findings.repeated += len(numbers) - len(held)
        findings.out_of_order += count_out_of_order(numbers)
        findings.wrongly_delivered += sum(
            is_dropped(n) or failing_place(n) in ("source", name) for n in held
        )
        findings.lost += sum(
            n not in held
            and not is_dropped(n)
            and (n, "source") not in lettered
            and (n, name) not in lettered
            for n in taken
        )
    return findings

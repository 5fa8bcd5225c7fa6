"""Why a member exited with status 1, and whether a fault explains that."""

import re

# Each is in the manual as what a member says when it cannot stop or start cleanly.
EXPECTED = {
    "a stop's last commit failed": "the last commit did not get through",
    "a sink outlasted a stop": "a sink did not finish within limits.shutdown",
    "a stop did not wait for a sink that was down": "a sink that is down was not waited for",
    "it lost its partitions while it stopped": "the group has not heard from this member in time",
    "a stop outlasted limits.shutdown": "the stop has outlasted limits.shutdown",
    "a second signal": "a second signal: exiting at once",
    "Kafka was away at its start": "cannot reach Kafka|Kafka answers, but not the coordinator",
}


def errors_in(log: str) -> list[str]:
    return [line for line in re.findall(r"Z error +(.*)", log) if "not reloaded" not in line]


def causes_in(log: str) -> list[str]:
    """A key of EXPECTED for each error that has one, and otherwise the line itself."""
    return [
        next((cause for cause, pattern in EXPECTED.items() if re.search(pattern, line)), line)
        for line in errors_in(log) or [f"no error in its log, which ends: {log[-1000:]}"]
    ]

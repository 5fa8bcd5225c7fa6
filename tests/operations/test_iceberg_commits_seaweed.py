"""The tests of commits on the second catalog. A module of their own runs beside the first."""

from . import test_iceberg_commits


class CommitsInSeaweedFS(test_iceberg_commits.Commits):
    is_seaweed = True

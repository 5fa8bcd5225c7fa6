"""`penstock schema`, in the hands of a real validator."""

import json
import os
import subprocess
import unittest

import yaml
from jsonschema import Draft7Validator

from ..services.machine import ROOT


class Loader(yaml.SafeLoader):
    """As editors read YAML, whose version 1.2 has no type for times."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)


def validator(*flags):
    schema = json.loads(subprocess.check_output([os.environ["PENSTOCK_PROGRAM"], "schema", *flags]))
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


class Schema(unittest.TestCase):
    def test_every_example_is_accepted(self):
        pipelines, cases = validator(), validator("--tests")
        files = [*ROOT.glob("configs/**/*.yaml"), *ROOT.glob("lua/*.yaml")]
        self.assertGreater(len(files), 20)
        for file in files:
            chosen = cases if file.name.endswith(".test.yaml") else pipelines
            content = yaml.load(file.read_text(), Loader)
            errors = [error.message for error in chosen.iter_errors(content)]
            self.assertEqual(errors, [], file)

    def test_with_include_no_key_is_required_and_each_is_still_checked(self):
        pipelines = validator()
        for pipeline in (
            {"include": "common.yaml", "source": {"group": "g"}},
            {"sinks": {"db": {"include": ["db.yaml"], "table": "t"}}},
        ):
            self.assertTrue(pipelines.is_valid(pipeline))
            self.assertFalse(pipelines.is_valid(pipeline | {"workers": 0}))
        self.assertFalse(pipelines.is_valid({"source": {"group": "g"}}))

    def test_a_slip_is_refused_by_name(self):
        pipelines = validator()
        good = (ROOT / "configs/orders.yaml").read_text()
        for right, wrong, named in [
            ("table:", "tabel:", "tabel"),
            ("group:", "grup:", "grup"),
            ("- name:", "- nam:", "nam"),
            ("sinks:", "sink:", "sink"),
            ("type: file", "type: fil", "fil"),
            ("format: ndjson", "timeout: soon", "soon"),
            ("format: ndjson", "concurrency: 0", "0"),
            ("lua: orders.lua", "use: maks", "maks"),
        ]:
            errors = pipelines.iter_errors(yaml.safe_load(good.replace(right, wrong)))
            self.assertIn(named, " ".join(error.message for error in errors))

"""The pipeline files of an earlier release."""

from .release import Release


class PipelineFiles(Release):
    def test_the_examples_are_valid_and_pass_their_cases(self):
        cases = sorted(self.folder.glob("configs/**/*.test.yaml"))
        pipelines = [str(file).replace(".test.yaml", ".yaml") for file in cases]
        self.assertEqual(len(pipelines), 15)
        self.end(self.start("validate", *pipelines))
        self.end(self.start("test", *pipelines))

    def test_every_key_is_still_taken(self):
        self.validate_every_key()

# Stands in for `python -m unittest`, whose own output tests can print into.
import json
import os
import unittest


def tell(test: unittest.TestCase, outcome: str, output: str = "") -> None:
    name = test.id().replace("unittest.loader._FailedTest.", "")
    if outcome == "fail" and (name != test.id() or not isinstance(test, unittest.TestCase)):
        outcome = "unloadable"
    print(json.dumps([name, outcome, output]), file=report, flush=True)


class Result(unittest.TextTestResult):
    def startTestRun(self) -> None:
        self.failfast = False

    def addSuccess(self, test: unittest.TestCase) -> None:
        tell(test, "pass")

    def stopTestRun(self) -> None:
        for test, output in self.errors + self.failures:
            tell(getattr(test, "test_case", test), "fail", output)
        for test in self.unexpectedSuccesses:
            tell(test, "fail", "It was expected to fail, and passed.")
        for test, _ in self.skipped + self.expectedFailures:
            tell(test, "skip")
        print('"end"', file=report, flush=True)


class Loader(unittest.TestLoader):
    only = frozenset(map(os.path.realpath, os.environ["AUTOLAND_TESTS"].split()))

    # `-k` would still import every file, and `-p` takes one pattern in place of the project's.
    def _match_path(self, path: str, full_path: str, pattern: str) -> bool:
        is_wanted = not self.only or os.path.realpath(full_path) in self.only
        return is_wanted and super()._match_path(path, full_path, pattern)


class Runner(unittest.TextTestRunner):
    resultclass = Result  # type: ignore[assignment]  # The stubs want a private stream type.


with open(os.environ["AUTOLAND_JUNIT"] + ".jsonl", "w") as report:
    unittest.main(module=None, testLoader=Loader(), testRunner=Runner)

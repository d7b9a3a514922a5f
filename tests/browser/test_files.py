"""JUnit and CSV, as real parsers read them."""

import csv
import io

from junitparser import Error, Failure, JUnitXml

TEXT = "=1+1\"'</script><img src=x onerror=alert(1)>]]>&amp;\\u{1b}[2J\\u{0}\\u{202e}"


def test_junit_keeps_hostile_names_as_text(hostile):
    hostile.run("junit -o junit.xml")
    [suite] = JUnitXml.fromfile(str(hostile.folder / "junit.xml"))
    outcomes = {type(result): (case, result) for case in suite for result in case.result}
    assert (suite.tests, suite.failures, suite.errors) == (2, 1, 1)
    assert outcomes[Failure][0].name == "=SUM(1)<b>"
    assert TEXT in outcomes[Failure][1].text
    assert outcomes[Error][0].name.startswith(TEXT)


def test_junits_totals_are_those_that_a_parser_counts(demo):
    [suite] = JUnitXml.fromstring(demo.run("junit --baseline previous").encode())
    stated = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped)
    assert suite.failures > 0


def test_no_cell_of_the_csv_is_a_formula(hostile):
    rows = list(csv.DictReader(io.StringIO(hostile.run("defects --format csv")), strict=True))
    assert rows[0]["subject"].startswith(f"'{TEXT}")
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())

"""The manual's code runs, its table of operators is current, and its links lead somewhere."""

import re

import pytest

from bench import report
from scripts import capi
from support import dtypes

PAGES = [capi.REPOSITORY / "README.md", *sorted((capi.REPOSITORY / "docs").rglob("*.md"))]


def snippets(languages):
    found = ((page, re.findall(rf"```(?:{languages})\n(.*?)```", page.read_text(), re.S)) for page in PAGES)
    return [pytest.param(code, id=f"{page.name} {i}") for page, codes in found for i, code in enumerate(codes)]


def squeezed(code):
    return "".join(code.split())


@pytest.mark.parametrize("code", snippets("python"))
def test_python_runs(request, capsys, code):
    """A print that is followed by a comment prints that."""
    if '"cuda"' in code:
        request.getfixturevalue("gpu")
    exec(code, {"__name__": "__main__"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*  # (.*)", code, re.M)


@pytest.mark.parametrize("code", snippets("c|cpp|cmake"))
def test_other_code_is_quoted_from_a_tested_file(code):
    files = [*(capi.REPOSITORY / "examples").glob("*.c*"), capi.REPOSITORY / "test/install/consumer/CMakeLists.txt"]
    files += (capi.REPOSITORY / "src").rglob("decompose.cc")
    assert any(squeezed(code) in squeezed(file.read_text()) for file in files)


def test_the_table_of_operators_holds_on_each_device(real_device):
    assert dtypes.page_for(real_device) == dtypes.PAGE.read_text(), dtypes.__doc__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https:)([^)#]+)", re.sub(r"(?s)```.*?```", "", page.read_text())):
        assert (page.parent / target).exists(), target


def test_the_performance_tables_are_those_of_the_results():
    stale = [page.name for page, text in report.pages(report.load_results()).items() if page.read_text() != text]
    assert not stale, "run python -m bench.report"

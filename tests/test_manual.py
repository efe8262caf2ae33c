"""The manual's examples run, and its links lead somewhere."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import outside
import tensure as ts
import tensure.numpy as tnp
from checks import cli, fails

ROOT = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
CODES = re.findall(r"`([A-Z_]+)`", PAGES[ROOT / "docs" / "errors.md"])


def pages(containing):
    chosen = [page for page, text in PAGES.items() if containing in text]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages("```python")
def test_the_python_blocks_of_a_page_are_one_script(page, tmp_path, monkeypatch):
    """A statement whose comment starts with an error code must fail with that code."""
    monkeypatch.chdir(tmp_path)
    script = "\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL))
    for name in re.findall(r"^(?:import|from) (\w+)", script, re.MULTILINE):
        outside.package(name)
    names = {"__name__": "manual", "np": np, "ts": ts, "tnp": tnp, "Path": Path}
    for statement in ast.parse(script).body:
        code = compile(ast.Module([statement], []), page.name, "exec")
        expected = re.search(r"# ([A-Z_]+)", script.splitlines()[statement.end_lineno - 1])
        if expected and expected[1] in CODES:
            with fails(expected[1]):
                exec(code, names)
        else:
            exec(code, names)


@pytest.mark.parametrize("name", ["cli.md", "coherence.md"])
def test_the_commands_of_a_page_print_what_it_shows(name, tmp_path, monkeypatch):
    """A file that the page shows with `cat` is written."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```console\n(.*?)```", PAGES[ROOT / "docs" / name], re.DOTALL)
    for exchange in re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]:
        command, shown = exchange.split("\n", 1)
        program, *words = shlex.split(command)
        if program == "cat":
            Path(*words).write_text(shown)
        else:
            assert (program, cli(*words).stdout) == ("tensure", shown)


@pages("```lisp")
def test_the_programs_of_a_page_parse(page):
    for block in re.findall(r"```lisp\n(.*?)```", PAGES[page], re.DOTALL):
        if "(def main" in block:
            ts.parse(block)


@pages("](")
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", PAGES[page], flags=re.DOTALL)
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[ROOT / "README.md"]))
    assert listed == {page.name for page in PAGES} - {"README.md"}

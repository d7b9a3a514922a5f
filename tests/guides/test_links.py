"""Each relative link in the project's Markdown leads to a file, and to a heading if it names one."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from pages import BLOCK, ROOT

CODE = re.compile(r"(`+).+?\1", re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: (\S+)", re.MULTILINE)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\([^)]*\)", "]", prose(page)), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{repeat}" if repeat else name for name, count in names.items() for repeat in range(count)}


def links(page: Path) -> Iterator[tuple[str, Path, str]]:
    """Each relative link, with its file and its anchor."""
    for link in map("".join, LINK.findall(CODE.sub("", prose(page)))):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken(page: Path) -> list[str]:
    return [link for link, file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))]


def test_every_link_resolves():
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.md"]
    pages = subprocess.run(listing, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    assert "README.md" in pages
    lost = [f"{page}: {link}" for page in pages for link in broken(ROOT / page)]
    assert not lost, "\n".join(lost)


def test_every_page_is_in_an_index():
    listed = {file for index in ("README.md", "docs/checks.md") for _, file, _ in links(ROOT / index)}
    assert [str(page) for page in ROOT.glob("docs/**/*.md") if page.resolve() not in listed] == []


def test_a_lost_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# The `gate`, again\n\n```sh\n# comment\n```\n")
    page = tmp_path / "page.md"
    good = "# Top\n[a](#top) [`b`](other.md#the-gate-again) [c](https://example.com/x) `[d](code)`\n"
    page.write_text(f"{good}[e](gone.md) [f](other.md#comment) ![g](#bottom)\n")
    assert broken(page) == ["gone.md", "other.md#comment", "#bottom"]

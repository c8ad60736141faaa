"""The Markdown pages, and the examples in them."""

import re
import shlex
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "export/*.md", "training/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def read_page(page):
    return (ROOT / page).read_text(encoding="utf-8")


def get_code_blocks(page, language):
    return [textwrap.dedent(code) for kind, code in FENCED.findall(read_page(page)) if kind == language]


def parse_shell_commands(page):
    """Yield the arguments of each simple command, without its variable assignments and redirections."""
    for block in get_code_blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            for command in re.split(r" (?:&&|\||&|;)(?: |$)", line.partition(" #")[0]):
                words = shlex.split(re.sub(r"^\s*(\w+=('[^']*'|\S*)\s+)+| > \S+", "", command), comments=True)
                if words:
                    yield words

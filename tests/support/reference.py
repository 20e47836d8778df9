"""Writes docs/commands.md from the commands' own help: python -m tests.support.reference"""

import inspect
from pathlib import Path

import click

from silkline.cli.main import silkline

PAGE = Path(__file__).parents[2] / "docs/commands.md"
INTRODUCTION = """# Commands

Every command takes `--config FILE` and `--json`. With `--json`, standard output is one JSON value, which holds `error`
if the command failed. Progress goes to standard error.

| Exit status | Meaning |
|---|---|
| 0 | Success, also for a search with no results |
| 1 | Failure, such as a start URL that can't be crawled, or a crawl that [the brake](crawling.md#the-brake) holds |
| 2 | Bad usage or settings |
| 130 | Interrupted |

`python -m tests.support.reference` writes this page from the commands' help.
"""


def sections(command, name):
    if isinstance(command, click.Group):
        for word, inner in command.commands.items():
            yield from sections(inner, f"{name} {word}")
        return
    context = click.Context(command)
    usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
    options = [own for own in command.params if isinstance(own, click.Option) and own.name not in ("config", "as_json")]
    records = [option.get_help_record(context) for option in options]
    rows = [
        f"| `{flag.replace('|', chr(92) + '|')}` | {text.partition('  [')[0]} |\n"
        for flag, text in filter(None, records)
    ]
    table = "\n| Flag | Meaning |\n|---|---|\n" + "".join(rows) if rows else ""
    yield f"\n## {usage}\n\n{inspect.cleandoc(command.help)}\n{table}"


def page():
    return INTRODUCTION + "".join(sections(silkline, "silkline"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

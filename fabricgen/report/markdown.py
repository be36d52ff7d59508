"""A review as one pull-request comment."""

import re
from collections.abc import Iterator

from fabricgen.report.review import ReviewSection, sections, summary
from fabricgen.review.review import Review

_MOST_CHARACTERS = 60_000
"""GitHub refuses a comment of more than 65,536."""
_ITEM_CHARACTERS = 600
_MARKUP = re.compile(r"[\\`*\[\]<>|&#@~$]|\b_|_\b")


def review_markdown(review: Review) -> str:
    """Return what `diff --format markdown` prints."""
    text = "\n".join(["## What this change does to the fabric\n", *map(_item, summary(review))])
    for section in sections(review):
        block = "\n".join(_section(section))
        if len(text) + len(block) > _MOST_CHARACTERS:
            return f"{text}\n\nThe rest does not fit; `fabricgen diff --json` has all of it."
        text += f"\n\n{block}"
    return text


def _plain(text: str) -> str:
    """Configs and findings can hold anything, and none of it may become markup or a mention."""
    one_line = " ".join(text.split())[:_ITEM_CHARACTERS]
    return _MARKUP.sub(lambda match: f"\\{match[0]}", one_line).replace("@", "@&#8203;")


def _item(text: str) -> str:
    return f"- {_plain(text)}"


def _section(section: ReviewSection) -> Iterator[str]:
    yield f"### {_plain(section.title)}\n"
    yield from map(_item, section.items)
    for number, row in enumerate(section.table):
        yield f"| {' | '.join(map(_plain, row))} |"
        if number == 0:
            yield "| --- |" + " ---: |" * (len(row) - 1)
    if section.diff:
        body = "\n".join(section.diff)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
        yield f"\n{fence}diff\n{body}\n{fence}"

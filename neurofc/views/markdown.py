"""Blocks as Markdown. Figures and sections are left out, and no text can become markup."""

import re

from neurofc.views.blocks import Block, Heading, Table, Verdict, View

# Markup anywhere; an underscore at a word's edge; what would make a link of an address; and what would start a list.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=](?=\D)", re.IGNORECASE)


def as_markdown(view: View) -> str:
    """A view's first block is its title."""
    return "\n\n".join(filter(None, [f"# {text(str(view[0]))}", *map(_rendered, view[1:])])) + "\n"


def text(plain: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", "".join(c if c.isprintable() else " " for c in plain).strip())
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)


def grid(block: Table) -> str:
    rule = ["---" if index < block.labels else "--:" for index in range(len(block.header))]
    header, *rows = (f"| {' | '.join(map(text, row))} |" for row in (block.header, *block.rows))
    return "\n".join([header, f"|{'|'.join(rule)}|", *rows])


def _rendered(block: Block) -> str | None:
    match block:
        case str():
            return text(block)
        case Heading():
            return f"## {text(block.text)}"
        case Verdict():
            first, *rest = map(text, block.lines)
            return f"**{first}**\n\n" + "\n".join(f"- {line}" for line in rest)
        case Table():
            return f"### {text(block.title)}\n\n{grid(block)}"
    return None

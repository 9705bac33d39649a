"""Writes the docs' tables of suite results from the files in benchmarks/results/.

python benchmarks/tables.py [FOLDER [NAME]]

Given a folder from `neurofc bench`, it first takes that folder's results as NAME.json, by default named for the suite.
A page asks for a file's tables with these two lines, and all between them is replaced:

<!-- results: NAME TABLE... -->
<!-- end of results -->
"""

import json
import re
import sys
from pathlib import Path

from neurofc.views import markdown, suite

ROOT = Path(__file__).parents[1]
MARKED = re.compile(r"^(<!-- results: (\S+) (.+?) -->\n)(?s:.*?)^(<!-- end of results -->)", re.MULTILINE)


def rendered(result: dict, names: list[str]) -> str:
    """A name is a table's, `verdict`, or `commands`."""
    tables, versions = suite.tables(result), ", ".join(map(" ".join, result["versions"].items()))
    parts = {name: f"{markdown.text(table.title)}:\n\n{markdown.grid(table)}" for name, table in tables.items()}
    parts["verdict"] = "\n".join(f"- {markdown.text(line)}" for line in suite.summary(result)[1].lines)
    parts["commands"] = "\n".join(["```sh", *result["commands"], f"# {versions}", "```"])
    if unknown := set(names) - set(parts):
        sys.exit(f"these results have no {', '.join(unknown)}: choose from {', '.join(parts)}")
    return "\n\n".join(parts[name] for name in names)


def current(page: str, folder: Path) -> str:
    def fill(mark: re.Match) -> str:
        result = json.loads((folder / f"{mark[2]}.json").read_text(encoding="utf-8"))
        return f"{mark[1]}\n{rendered(result, mark[3].split())}\n\n{mark[4]}"

    return MARKED.sub(fill, page)


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


if __name__ == "__main__":
    kept = ROOT / "benchmarks/results"
    if sys.argv[1:]:
        text = Path(sys.argv[1], "results.json").read_text(encoding="utf-8")
        result = json.loads(text)
        if result["failed"] or result["unfinished"]:
            print("note: these results have failed or unfinished cells")
        kept.mkdir(exist_ok=True)
        (kept / f"{sys.argv[2] if sys.argv[2:] else result['suite']}.json").write_text(text, encoding="utf-8")
    for path in pages():
        page = path.read_text(encoding="utf-8")
        if (fresh := current(page, kept)) != page:
            path.write_text(fresh, encoding="utf-8")
            print("rewrote", path.relative_to(ROOT))

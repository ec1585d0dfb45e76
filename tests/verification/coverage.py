"""Reads the output of `llvm-cov export`, and lists each line that never ran and each branch that was never taken.

A line is covered if any template instantiation ran it. Each macro expansion has its own branches.
"""

import json
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SourceLine = tuple[Path, int]

# Lines that no test can run. The key is the file name and the start of the line; the value is the reason.
EXPLAINED = {
    ("compiler.cpp", "auto fallback = load_from("): "requires another version of the toolkit",
    ("compiler.cpp", "return fallback ?"): "requires another version of the toolkit",
    ("context_state.cpp", "run_teardown_thread(context);"): "requires thread creation to fail",
    ("context_state.cpp", "}"): "requires thread creation to fail",
    ("error.hpp", "consteval static_string("): "runs only at compile time",
    ("atomic_max.hpp", "}"): "the empty loop body runs only if a compare-and-swap fails",
}


def count_lines(file: dict[str, Any], path: Path, line_counts: Counter[SourceLine]) -> None:
    """Uses llvm-cov's rule: a line ran if the region that contains its start ran, or a region that starts on it did."""
    for (first, _, count, is_code, begins_region, is_gap), (last, last_column, *_) in pairwise(
        file["segments"]
    ):
        if is_code and not is_gap:
            for line in range(first + (not begins_region), last + (last_column > 1)):
                line_counts[path, line] += count


def count_branches(file: dict[str, Any], path: Path, branch_counts: Counter[tuple[SourceLine, str]]) -> None:
    source = (ROOT / path).read_text().splitlines()
    groups = [(None, file["branches"])] + [
        (expansion["source_region"], expansion["branches"]) for expansion in file["expansions"]
    ]
    for expansion_region, branches in groups:
        for line, column, _, _, if_true, if_false, *_ in branches:
            if not expansion_region and source[line - 1][: column - 1].endswith("if constexpr ("):
                continue
            source_line = (path, expansion_region[0] if expansion_region else line)
            condition = (
                f"the macro's condition {line}:{column}"
                if expansion_region
                else f"the condition at column {column}"
            )
            branch_counts[source_line, f"{condition} was never true"] += if_true
            branch_counts[source_line, f"{condition} was never false"] += if_false


def get_explanation(source_line: SourceLine) -> str | None:
    path, line = source_line
    text = (ROOT / path).read_text().splitlines()[line - 1].strip()
    return next(
        (
            explanation
            for (name, start), explanation in EXPLAINED.items()
            if name == path.name and text.startswith(start)
        ),
        None,
    )


def main() -> int:
    line_counts: Counter[SourceLine] = Counter()
    branch_counts: Counter[tuple[SourceLine, str]] = Counter()
    for file in json.load(sys.stdin)["data"][0]["files"]:
        path = Path(file["filename"]).relative_to(ROOT)
        count_lines(file, path, line_counts)
        count_branches(file, path, branch_counts)

    missed_lines = {
        source_line: get_explanation(source_line) for source_line, count in line_counts.items() if count == 0
    }
    missed_branches = [branch for branch, count in branch_counts.items() if count == 0]
    listed_lines = [
        (source_line, f"never ran: {reason or 'UNEXPLAINED'}") for source_line, reason in missed_lines.items()
    ]
    for (path, line), message in sorted(listed_lines + missed_branches):
        print(f"{path}:{line}: {message}")
    print(f"{len(line_counts) - len(missed_lines)} of {len(line_counts)} lines")
    print(f"{len(branch_counts) - len(missed_branches)} of {len(branch_counts)} branches")
    return (
        0
        if line_counts and all(missed_lines.values()) and len(missed_branches) <= len(branch_counts) / 20
        else 1
    )


if __name__ == "__main__":
    sys.exit(main())

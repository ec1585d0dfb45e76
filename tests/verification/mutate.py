"""Mutation testing: enables one small fault at a time in safety-critical code, and lists those that no test detects.

All mutants are compiled into one copy of the checkout, each behind a run-time switch, so that it is built only once.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Index

AREAS = {
    "synchronization and lifetime": [
        "src/sync/*",
        "src/lifetime/*",
        "src/stream/*",
        "src/context/*",
        "src/support/spin_mutex.*",
        "src/support/polling.*",
        "src/support/atomic_max.*",
        "src/support/unique_number.*",
    ],
    "guarded release": ["src/device/device_context.*"],
    "marshaller": ["src/jit/jit_options.*", "src/jit/jit_option_validation.*"],
    "image validator": ["src/image/*"],
}
OPERATOR_REPLACEMENTS = {
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
    "&&": "||",
    "||": "&&",
    "+": "-",
    "-": "+",
}
ROOT = Path(__file__).resolve().parents[2]
MUTATION_DIR = ROOT / "build" / "mutation"
KNOWN_SURVIVORS_FILE = ROOT / "tests" / "verification" / "surviving_mutants.txt"


@dataclass(frozen=True)
class Mutant:
    """While active, replaces the source bytes [start, end) with `replacement`. An empty one deletes a statement."""

    path: Path
    start: int
    end: int
    replacement: str
    line: int
    description: str

    @property
    def name(self) -> str:
        """Omits the line number, so that the name is stable when other parts of the file change."""
        return f"{self.path}: {self.description}"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.description}"


@dataclass
class Test:
    command: list[str]
    working_directory: str
    environment: dict[str, str]
    seconds: float = 0
    reached: bytes = b""
    kill_counts: Counter[Path] = field(default_factory=Counter)

    def passes(self, extra_environment: dict[str, str], timeout_seconds: float | None) -> bool:
        with subprocess.Popen(
            self.command,
            cwd=self.working_directory,
            env=os.environ | self.environment | extra_environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            try:
                return process.wait(timeout_seconds) == 0
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)  # the hung process may be a forked child
                return False


def generate_mutants(node: Cursor, path: Path, source: bytes) -> Iterator[Mutant]:
    def get_text(start: int, end: int) -> str:
        return source[start:end].decode()

    def make_mutant(part: Cursor, replacement: str, description: str) -> Iterator[Mutant]:
        start, end = part.extent.start.offset, part.extent.end.offset
        original = " ".join(get_text(start, end).split())
        # Source offsets inside a macro expansion are unknown, so a macro call can only be deleted.
        if original and not (replacement and original.startswith("CUSTODY_")):
            yield Mutant(
                path, start, end, replacement, part.extent.start.line, f"{description}: {original[:90]}"
            )

    children = list(node.get_children())
    leading_text = (
        get_text(node.extent.start.offset, children[0].extent.start.offset).strip() if children else ""
    )
    if node.kind == CursorKind.BINARY_OPERATOR:
        left, right = (child.extent for child in children)
        operator = get_text(left.end.offset, right.start.offset).strip()
        is_arithmetic = all(
            child.type.get_canonical().spelling.endswith(("int", "long")) for child in children
        )
        if operator in OPERATOR_REPLACEMENTS and (operator not in "+-" or is_arithmetic):
            swapped = f"({get_text(left.start.offset, left.end.offset)}) {OPERATOR_REPLACEMENTS[operator]} ({get_text(right.start.offset, right.end.offset)})"
            yield from make_mutant(node, swapped, f"{operator} to {OPERATOR_REPLACEMENTS[operator]}")
    elif node.kind == CursorKind.CONDITIONAL_OPERATOR or (
        node.kind == CursorKind.IF_STMT and leading_text == "if ("
    ):
        condition = next((child for child in children if child.kind.is_expression()), None)
        if condition is not None and not any(child.kind == CursorKind.VAR_DECL for child in children):
            for value in ("true", "false"):
                yield from make_mutant(condition, value, f"always {value}")
    elif node.kind == CursorKind.COMPOUND_STMT and leading_text.startswith("{"):
        for child in children:
            is_declaration = source.startswith(b"CUSTODY_TRY_ASSIGN", child.extent.start.offset)
            if (child.kind.is_expression() or child.kind == CursorKind.DO_STMT) and not is_declaration:
                yield from make_mutant(child, "", "deleted")


def iterate_run_time_nodes(node: Cursor) -> Iterator[Cursor]:
    """Yields `node` and its descendants, except for constexpr variables, which cannot contain a run-time switch."""
    if node.kind == CursorKind.VAR_DECL:
        specifiers = islice(node.get_tokens(), 2)
        if any(token.spelling == "constexpr" for token in specifiers):
            return
    yield node
    for child in node.get_children():
        yield from iterate_run_time_nodes(child)


def find_mutants(path: Path, flags: list[str]) -> list[Mutant]:
    unit = Index.create().parse(str(ROOT / path), flags)
    source = (ROOT / path).read_bytes()
    declarations = [
        node
        for node in unit.cursor.get_children()
        if node.location.file and Path(node.location.file.name) == ROOT / path
    ]
    mutants = {
        mutant
        for declaration in declarations
        for node in iterate_run_time_nodes(declaration)
        for mutant in generate_mutants(node, path, source)
    }
    return sorted(
        mutants,
        key=lambda mutant: (
            mutant.start,
            -mutant.end,
            mutant.replacement in ("true", "false"),
            mutant.description,
        ),
    )


def insert_switches(source: bytes, mutants_by_id: list[tuple[int, Mutant]]) -> bytes:
    insertions: list[tuple[int, int, str]] = []
    for order, (mutant_id, mutant) in enumerate(mutants_by_id, 1):
        switch = f"::custody_is_mutant_active({mutant_id})"
        if not mutant.replacement:
            insertions.append((mutant.start, 0, f"if (!{switch}) "))
        else:
            cast = "static_cast<bool>" if mutant.replacement in ("true", "false") else ""
            insertions += [
                (mutant.start, order, f"({switch} ? ({mutant.replacement}) : {cast}("),
                (mutant.end, -order, "))"),
            ]
    for offset, _, inserted in sorted(insertions, reverse=True):
        source = source[:offset] + inserted.encode() + source[offset:]
    return f'#include "{ROOT}/tests/verification/mutant_switch.hpp"\n'.encode() + source


def build_with_mutants(mutants: list[Mutant]) -> None:
    file_list = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    for path in map(Path, filter(None, file_list.split("\0"))):
        file_mutants = [
            (mutant_id, mutant) for mutant_id, mutant in enumerate(mutants) if mutant.path == path
        ]
        contents = (
            insert_switches((ROOT / path).read_bytes(), file_mutants)
            if file_mutants
            else (ROOT / path).read_bytes()
        )
        copy = MUTATION_DIR / "source" / path
        if not copy.exists() or copy.read_bytes() != contents:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(contents)
            shutil.copymode(ROOT / path, copy)
    subprocess.run(
        [
            "cmake",
            "--log-level=WARNING",
            "--preset",
            "sanitize",
            "-B",
            str(MUTATION_DIR / "build"),
            "-DCMAKE_CXX_FLAGS=-w -Wno-c++11-narrowing -D_GLIBCXX_ASSERTIONS",
        ],
        cwd=MUTATION_DIR / "source",
        check=True,
    )
    subprocess.run(
        ["cmake", "--build", str(MUTATION_DIR / "build"), "--target", "custody_core_tests"], check=True
    )


def list_source_file_filters(program: str) -> list[list[str]]:
    """Returns, for each source file of a Catch2 program, the arguments that run that file's tests."""
    # Catch2 2 exits with the number of tags that it lists.
    listing = subprocess.run([program, "-#", "--list-tags"], capture_output=True, text=True, check=False)
    file_tags = re.findall(r"\[#\w+\]", listing.stdout)
    if not file_tags:
        sys.exit(f"{program} lists no source files")
    return [["-#", f"{tag}~[.]"] for tag in file_tags]


def list_tests(mutant_count: int) -> list[Test]:
    """Runs each test with no active mutant, to record its duration and the switches it reaches. Sorts by duration."""
    test_json = subprocess.check_output(
        ["ctest", "--show-only=json-v1", "-L", "core"], cwd=MUTATION_DIR / "build"
    )
    tests = []
    for entry in json.loads(test_json)["tests"]:
        properties = {item["name"]: item["value"] for item in entry["properties"]}
        command = entry["command"] + (["--abort"] if entry["command"][0].endswith("_tests") else [])
        environment = dict(item.split("=", 1) for item in properties.get("ENVIRONMENT", []))
        # The unit tests kill most mutants and start quickly, so each of their source files runs on its own.
        for arguments in list_source_file_filters(command[0]) if entry["name"] == "unit" else [[]]:
            test = Test(command + arguments, properties["WORKING_DIRECTORY"], environment)
            trace = MUTATION_DIR / "reached"
            trace.write_bytes(bytes(mutant_count))
            start_time = time.monotonic()
            if not test.passes({"CUSTODY_MUTANTS_REACHED": str(trace)}, None):
                sys.exit(f"{' '.join(test.command)} fails with no mutant active")
            test.seconds, test.reached = time.monotonic() - start_time, trace.read_bytes()
            tests.append(test)
    return sorted(tests, key=lambda test: test.seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuda_headers", type=Path)
    parser.add_argument("--only", type=Path, help="an earlier report; retest only its survivors")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    resource_dir = subprocess.check_output(["clang++", "-print-resource-dir"], text=True).strip()
    flags = [
        "-xc++",
        "-std=c++20",
        f"-I{ROOT}/include",
        f"-I{ROOT}/src",
        f"-I{arguments.cuda_headers}",
        f"-isystem{resource_dir}/include",
    ]
    for pattern in chain.from_iterable(AREAS.values()):
        if not any(ROOT.glob(pattern)):
            sys.exit(f"the pattern {pattern} in AREAS matches no file")
    area_by_path = {
        path.relative_to(ROOT): area
        for area, globs in AREAS.items()
        for pattern in globs
        for path in sorted(ROOT.glob(pattern))
    }
    mutants = [mutant for path in area_by_path for mutant in find_mutants(path, flags)]
    build_with_mutants(mutants)
    tests = list_tests(len(mutants))
    selected_names = (
        re.sub(r":\d+: ", ": ", arguments.only.read_text()).splitlines() if arguments.only else None
    )

    def survives(mutant_id: int) -> bool:
        if selected_names is not None and mutants[mutant_id].name not in selected_names:
            return False
        mutant = mutants[mutant_id]
        relevant = [test for test in tests if test.reached[mutant_id]]
        # The tests that have killed the most mutants of this file for each second that they take run first.
        relevant.sort(key=lambda test: test.seconds / (1 + test.kill_counts[mutant.path]))
        environment = {"CUSTODY_MUTANT": str(mutant_id)}
        for test in relevant:
            # A test must fail twice to kill a mutant, so that a timeout on a loaded machine does not count.
            if not any(test.passes(environment, 2 + 3 * test.seconds) for _ in range(2)):
                test.kill_counts[mutant.path] += 1
                return False
        print(mutant, flush=True)
        return True

    with ThreadPoolExecutor(arguments.jobs) as workers:
        survivors = [
            mutant
            for mutant, has_survived in zip(mutants, workers.map(survives, range(len(mutants))), strict=True)
            if has_survived
        ]
    known_survivors = KNOWN_SURVIVORS_FILE.read_text().splitlines()
    new_survivors = [mutant for mutant in survivors if mutant.name not in known_survivors]
    for mutant in new_survivors:
        print(f"not in {KNOWN_SURVIVORS_FILE.name}: {mutant.name}")
    if selected_names is None:
        for area in AREAS:
            mutant_count, survivor_count = (
                sum(area_by_path[mutant.path] == area for mutant in group) for group in (mutants, survivors)
            )
            print(f"{area}: {mutant_count - survivor_count} of {mutant_count} killed")
    return 0 if not new_survivors and 100 * len(survivors) <= 5 * len(mutants) else 1


if __name__ == "__main__":
    sys.exit(main())

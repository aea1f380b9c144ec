#!/usr/bin/env python3
"""Mutation testing of `src/policy`: the tests under `rules::` must fail for each mutant that cargo-mutants lists.

One build holds every mutant, and a variable picks one. Building each by itself would take hours.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lab import Json, job, measure, packages
from lab.job import require

ROOT = Path(__file__).resolve().parents[1]
HARMLESS = ROOT / "tools/harmless-mutants.txt"
SWITCH = """
fn mutant() -> usize {
    static CHOSEN: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var("MUTANT").map_or(0, |number| number.parse().unwrap()));
    *CHOSEN
}
"""


@dataclass(frozen=True)
class Mutant:
    number: int
    file: str
    body: tuple[int, int]
    changed_body: str
    # Without a line number, so that it outlives other edits.
    name: str


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder for cargo-mutants and a copy of the crate")
    scratch = parser.parse_args().scratch.resolve()
    copy = scratch / "mutants"
    shutil.copytree(ROOT, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target", ".git"))
    (copy / "src/lib.rs").write_text((ROOT / "src/lib.rs").read_text() + SWITCH)
    listed = list_mutants(packages.cargo_mutants(scratch))
    mutants, suite = build(copy, listed)

    require(passes(suite, copy, 0), "the tests fail with no mutant")
    with ThreadPoolExecutor(measure.cores()) as pool:
        passed = pool.map(lambda mutant: passes(suite, copy, mutant.number), mutants)
        survivors = [mutant.name for mutant, has_passed in zip(mutants, passed, strict=True) if has_passed]
    harmless = {line for line in HARMLESS.read_text().splitlines() if line and not line.startswith("#")}
    print(f"{len(listed)} mutants, {len(mutants)} compile, {len(survivors)} survive")
    require(harmless >= set(survivors), "these survive:\n" + "\n".join(s for s in survivors if s not in harmless))
    require(harmless <= set(survivors), "these no longer survive:\n" + "\n".join(harmless - set(survivors)))


def list_mutants(program: Path) -> list[Mutant]:
    found = json.loads(job.run(program, "mutants", "--dir", ROOT, "--list", "--json", "-f", "src/policy/*").stdout)
    mutants = []
    for number, each in enumerate(found, 1):
        require(each["function"], f"{each['name']} is outside any function")
        text = (ROOT / each["file"]).read_text()
        (begins, ends), (start, end) = offsets(text, each["function"]["span"]), offsets(text, each["span"])
        opens = text.index("{\n", text.index("fn ", begins))
        changed = text[opens:start] + each["replacement"] + text[end:ends]
        line_start = text.rindex("\n", 0, start) + 1
        before, after = text[line_start:start].lstrip(), text[end:].partition("\n")[0]
        change = f"[{text[start:end].partition(chr(10))[0]} -> {each['replacement']}]"
        name = f"{Path(each['file']).stem}: {before}{change}{after}"
        mutants.append(Mutant(number, each["file"], (opens, ends), changed, name))
    return mutants


def offsets(text: str, span: Json) -> tuple[int, int]:
    lines = text.splitlines(keepends=True)
    start, end = (sum(map(len, lines[: at["line"] - 1])) + at["column"] - 1 for at in (span["start"], span["end"]))
    return start, end


def weave(copy: Path, mutants: list[Mutant]) -> dict[tuple[str, int], Mutant]:
    """Gives each function one body for each of its mutants, and tells whose each line is."""
    bodies: dict[str, dict[tuple[int, int], list[Mutant]]] = defaultdict(lambda: defaultdict(list))
    for mutant in mutants:
        bodies[mutant.file][mutant.body].append(mutant)
    owners: dict[tuple[str, int], Mutant] = {}
    for file, functions in bodies.items():
        text, woven, done = (ROOT / file).read_text(), "", 0
        for (opens, ends), own in sorted(functions.items()):
            woven += text[done:opens] + "{ match crate::mutant() {\n"
            for mutant in own:
                first, arm = woven.count("\n") + 1, f"{mutant.number} => {mutant.changed_body},\n"
                owners |= {(file, first + line): mutant for line in range(arm.count("\n"))}
                woven += arm
            woven, done = woven + f"_ => {text[opens:ends]} }} }}", ends
        (copy / file).write_text(woven + text[done:])
    return owners


def build(copy: Path, mutants: list[Mutant]) -> tuple[list[Mutant], str]:
    """Drops the mutants that the compiler refuses, until the rest build."""
    while True:
        shutil.copytree(ROOT / "src/policy", copy / "src/policy", dirs_exist_ok=True, copy_function=shutil.copy)
        owners = weave(copy, mutants)
        command = ["cargo", "test", "--no-run", "--test", "suite", "--message-format", "json"]
        built = subprocess.run(command, cwd=copy, capture_output=True, text=True)
        messages = [json.loads(line) for line in built.stdout.splitlines()]
        if built.returncode == 0:
            return mutants, next(m["executable"] for m in messages if m.get("target", {}).get("name") == "suite")
        errors = [m["message"] for m in messages if m.get("message", {}).get("level") == "error"]
        places = [(s["file_name"], s["line_start"]) for error in errors for s in error["spans"] if s["is_primary"]]
        refused = {owners[place] for place in places if place in owners}
        require(refused, "".join(error["rendered"] for error in errors) + built.stderr[-2000:])
        mutants = [mutant for mutant in mutants if mutant not in refused]


def passes(suite: str, copy: Path, number: int) -> bool:
    env = {"MUTANT": str(number), "INSTA_UPDATE": "no", "INSTA_WORKSPACE_ROOT": os.fspath(copy)}
    try:
        return subprocess.run([suite, "rules::"], env=env, cwd=copy, capture_output=True, timeout=10).returncode == 0
    except subprocess.TimeoutExpired:
        return False


if __name__ == "__main__":
    job.conclude(main)

"""Recall through the real MCP tool: .venv/bin/python scripts/recall.py DATA_FOLDER [--model NAME]

work.json is replayed as agents would work, by bench/work.py. Each other file is
{"stores": [{"name", "entries", "questions"}]}. Entries are lines for `gitmem import`, and a question is
{"query", "relevant": [keys]}. Recall@k is the mean share of a question's keys among the first k hits.
"""

import argparse
import json
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import harness
from bench import work

DEPTHS = (1, 5, 10)


def measure(store: dict[str, Any], model: str | None) -> list[list[float]]:
    with tempfile.TemporaryDirectory(prefix="gitmem-recall-", ignore_cleanup_errors=True) as folder:
        harness.import_entries(Path(folder), store["entries"])
        if model:
            harness.gitmem(Path(folder), "embeddings", "on", "--model", model)
        rows = []
        with harness.serve(Path(folder), "claude") as server:
            for question in store["questions"]:
                result = server.call("memory_search", query=question["query"], maxResults=max(DEPTHS))
                assert "notice" not in result, result["notice"]
                keys, relevant = [hit.get("key") for hit in result["results"]], set(question["relevant"])
                rows.append([100 * len(relevant.intersection(keys[:depth])) / len(relevant) for depth in DEPTHS])
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="Also use this embedding model.")
    parser.add_argument("--only-work", action="store_true", help="Leave out the public sets.")
    options = parser.parse_args()
    work.report(json.loads((options.data / "work.json").read_text()), options.model)
    if options.only_work:
        return
    print(
        "| Set | Questions |", " | ".join(f"Recall@{depth}" for depth in DEPTHS), "|\n|---|---|" + "---|" * len(DEPTHS)
    )
    for file in sorted(options.data.glob("*.json")):
        if file.name == "work.json":
            continue
        groups = defaultdict(list)
        for store in json.loads(file.read_text())["stores"]:
            # Stores that are only numbered are samples of one set.
            name = "" if store["name"][-1].isdigit() or store["name"] == file.stem else store["name"]
            groups[f"{file.stem} {name}".strip()] += measure(store, options.model)
        for name, rows in groups.items():
            means = " | ".join(f"{statistics.fmean(column):.1f}" for column in zip(*rows, strict=True))
            print(f"| {name} | {len(rows)} | {means} |", flush=True)


if __name__ == "__main__":
    main()

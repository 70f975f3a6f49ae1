"""Notes and questions to measure with, drawn from the retrieval sets by a seed."""

import json
import random
from pathlib import Path

from gitmem.base import secret_scan


class Prose:
    def __init__(self, data: Path, seed: int) -> None:
        stores = [
            store for file in sorted(data.glob("*.json")) for store in json.loads(file.read_text()).get("stores", ())
        ]
        english = [store for store in stores if store["name"] not in ("zh", "ru")]
        texts = (
            part.strip() for store in english for entry in store["entries"] for part in entry["content"].split("\n\n")
        )
        self._paragraphs = [
            each for each in texts if 40 < len(each) < 400 and "```" not in each and not any(secret_scan.findings(each))
        ]
        self._questions = [
            each["query"] for store in english for each in store["questions"] if each["query"].endswith("?")
        ]
        self.chance = random.Random(seed)

    def note(self) -> str:
        """About 300 bytes."""
        return " ".join(self.chance.sample(self._paragraphs, 2))

    def line(self) -> str:
        return "- " + " ".join(self.note().split()[:12]) + f" ({self.chance.randrange(10**6)})"

    def question(self) -> str:
        return self.chance.choice(self._questions)

    def notes(self, count: int) -> list[str]:
        """The same whatever the seed, so that every server holds the same."""
        chance = random.Random(0)
        return [" ".join(chance.sample(self._paragraphs, 2)) for _ in range(count)]

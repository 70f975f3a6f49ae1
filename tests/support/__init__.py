"""What the tests share."""

from pathlib import Path

TOP = Path(__file__).parents[2]
FIXTURES = TOP / "tests/fixtures"

"""Measure the rule-based judge on labelled rows, beside a plain substring rule.

Usage: python scripts/measure_judge.py FILE.jsonl... Rows hold `expected` and `expected_mentioned`.
"""

import sys
from collections import Counter
from pathlib import Path

from lacuna_eval.io.tables import read_table
from lacuna_eval.judge.rules import grade


def measure(path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in read_table(path, ("question", "answer", "response", "expected")):
        response, answer, expected = row.cells["response"], row.text("answer"), row.text("expected")
        aliases = row.texts("aliases")
        found = grade(row.text("question"), response, answer, aliases, row.texts("wrong_answers"))
        substring = any(each.lower() in response.lower() for each in (answer, *aliases))
        counts["rows"] += 1
        counts["right verdict"] += found.verdict == expected
        counts["right mentioned"] += found.mentioned == row.cells["expected_mentioned"]
        counts["denials"] += expected == "negated"
        counts["denials called correct"] += (expected, found.verdict) == ("negated", "correct")
        counts["tells right from wrong"] += (found.verdict == "correct") == (expected == "correct")
        counts["a substring rule does"] += substring == (expected == "correct")
    return counts


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, *(f"  {key}: {n}" for key, n in measure(Path(name)).items()), sep="\n")

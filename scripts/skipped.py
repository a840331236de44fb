"""Lists the tests that were skipped in a log of CTest's, by reason."""

import re
import sys
from collections import Counter
from pathlib import Path

GOOGLE_TEST = r": Skipped\n(?P<reason>.+)"
PYTEST = r"^SKIPPED \[(?P<count>\d+)\] \S+ (?P<reason>.+)"
NODE = r"^\s*﹣ .*ms\) # (?P<reason>.+)"


def count_reasons(log: str) -> Counter[str]:
    reasons: Counter[str] = Counter()
    for pattern in (GOOGLE_TEST, PYTEST, NODE):
        for match in re.finditer(pattern, log, re.MULTILINE):
            reasons[match["reason"]] += int(match.groupdict().get("count", 1))
    return reasons


def main() -> None:
    reasons = count_reasons(Path(sys.argv[1]).read_text(errors="replace"))
    print("\nSkipped tests, by reason:" if reasons else "\nNo test was skipped.")
    for reason, count in reasons.most_common():
        print(f"{count:6}  {reason}")
    if any("shared/" in reason for reason in reasons):
        print("docs/testing.md says where the data in shared/ comes from.")


if __name__ == "__main__":
    main()

"""How often `verify --support` passes true sentences and stops false ones: support.py BASE_URL"""

import csv
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import autoagent
from autoagent.api.workspaces import open_files
from autoagent.sources.document import Document
from autoagent.sources.index.archive import Archive

KINDS = ("true", "negated", "swapped", "invented")


def main(base_url):
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    claims = [(kind, f"{case[kind]}[^{n}]") for n, case in enumerate(cases) for kind in KINDS]
    notes = [f'[^{n}]: sources/{n}.md: "{case["source"]}"' for n, case in enumerate(cases)]
    with tempfile.TemporaryDirectory() as folder:
        with open_files(folder) as files:
            for n, case in enumerate(cases):
                Archive(files.db).store(f"sources/{n}.md", "file", Document.of_text(case["source"]))
        Path(folder, "a.md").write_text("\n\n".join([*(text for _, text in claims), *notes]), encoding="utf-8")
        began = time.monotonic()
        report = autoagent.verify("a.md", workspace=folder, support=True, base_url=base_url)
    stopped = Counter(claims[fault.line // 2][0] for fault in report.faults)
    for kind in KINDS:
        print(f"{kind}: {stopped[kind]} of {len(cases)} stopped")
    print(f"{(time.monotonic() - began) / len(claims):.1f} s a sentence")


if __name__ == "__main__":
    main(sys.argv[1])

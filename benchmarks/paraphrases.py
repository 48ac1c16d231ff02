"""How many paraphrased queries `recall` answers in its first three, with and without search by meaning."""

from pathlib import Path

from common import staged, table
from stage import do


def main():
    pairs = [line.split("\t") for line in Path(__file__).with_suffix(".tsv").read_text().splitlines()[1:]]
    rows = []
    for setting in ("off", "english", "multilingual"):
        with staged() as stage:
            stage.put("sources/all.md", "\n\n".join(passage for passage, _ in pairs))
            stage.run("Look", [do("recall", query=query) for _, query in pairs], embeddings=setting)
            found = sum(
                passage in " ".join(text.split("\n")[:3])
                for (passage, _), text in zip(pairs, by_call(stage), strict=False)
            )
            rows.append([f"`--embeddings {setting}`", f"{found} of {len(pairs)}"])
    table(["Setting", "Found"], rows)


def by_call(stage):
    return [event.text for event in sorted(stage.of("command_done"), key=lambda event: (event.step, event.call))]

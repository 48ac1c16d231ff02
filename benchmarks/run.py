"""Prints the tables in docs/performance.md.

python benchmarks/run.py                          all that needs no language model
python benchmarks/run.py timings|scale|paraphrases
python benchmarks/run.py overhead [PYTHON]        PYTHON has smolagents[openai]
python benchmarks/run.py tasks FOLDER [REGEX [OPTION...]]
"""

import importlib
import sys

for name in sys.argv[1:2] or ["timings", "overhead", "scale", "paraphrases"]:
    importlib.import_module(name).main(*sys.argv[2:])

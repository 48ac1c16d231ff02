"""smolagents with one tool, for the overhead benchmark. Run it with a Python that has smolagents[openai]."""

import os
import sys
from pathlib import Path

from smolagents import OpenAIServerModel, ToolCallingAgent, tool


@tool
def read_file(file: str) -> str:
    """Read a file.

    Args:
        file: Its name.
    """
    return Path(sys.argv[1], file).read_text()


model = OpenAIServerModel("scripted", api_base=os.environ["OPENAI_BASE_URL"], api_key="none")
ToolCallingAgent([read_file], model, max_steps=1000, verbosity_level=0).run("Read the files")

import os

import pytest
from honest import Honest
from hypothesis import settings
from stage import Stage

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """None of the user's own settings or keys reach a test."""
    for name in os.environ:
        if name.startswith(("OPENAI_", "AUTOAGENT_", "SEARXNG_", "BRAVE_", "TAVILY_", "X_", "OPENALEX_")):
            monkeypatch.delenv(name)
    made = Stage(tmp_path)
    for name, value in made.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    yield made
    made.close()


@pytest.fixture
def honest(stage, tmp_path_factory, monkeypatch):
    """Makes stages, each as another user's."""
    made = []

    def make(*script, **options):
        made.append(Honest(tmp_path_factory.mktemp("home"), monkeypatch, *script, **options))
        return made[-1]

    yield make
    for one in made:
        one.close()

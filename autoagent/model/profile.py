"""All that depends on a model's size. No other code asks how large a model is."""

from dataclasses import dataclass

from autoagent.core.settings import Settings
from autoagent.model.endpoint import Endpoint

SMALL_BELOW = 7e9  # parameters


@dataclass(frozen=True)
class Profile:
    """Sizes are in tokens."""

    whole: int  # sources this short are shown whole
    reading: int  # what is shown of longer ones, in a call
    opening: int  # how much of that may be the start of a document
    by_sentence: bool  # whether passages are cut down to their best sentences
    helpers: bool  # whether small ranking models are downloaded unasked
    slots_a_call: int
    rounds: int  # tries for a slot, counting those after a failure or a wish to see more
    workers: int  # calls side by side
    led: bool  # whether the runtime takes the steps that follow from the brief
    step_reply: int
    prose_reply: int
    hindsight: int  # of earlier attempts at a document


LARGE = Profile(
    whole=14_000,
    reading=7000,
    opening=400,
    by_sentence=False,
    helpers=False,
    slots_a_call=16,
    rounds=3,
    workers=4,
    led=False,
    step_reply=8000,
    prose_reply=1500,
    hindsight=750,
)
SMALL = Profile(
    whole=450,
    reading=260,
    opening=240,
    by_sentence=True,
    helpers=True,
    slots_a_call=1,
    rounds=2,
    workers=1,
    led=True,
    step_reply=700,
    prose_reply=300,
    hindsight=0,
)


def profile_of(endpoint: Endpoint, settings: Settings) -> Profile:
    """Leading needs a server that decodes by grammar."""
    if settings.lead != "auto":
        return SMALL if settings.lead == "on" else LARGE
    return SMALL if endpoint.server and 0 < endpoint.parameters < SMALL_BELOW else LARGE

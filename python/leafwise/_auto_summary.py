"""What the automatic mode chose, as `Booster.summary` gives it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from . import _native


class AutoMember(NamedTuple):
    """One model in the blend.

    Attributes:
        weight: Its share of the raw score.
        score: Its own held-out score, if it has one.
        rounds: Its number of rounds.
        learning_rate: Its learning rate.
        parameters: Its other settings, as text.
    """

    weight: float
    score: float | None
    rounds: int
    learning_rate: float
    parameters: str


@dataclass(frozen=True, repr=False)
class AutoSummary:
    """What `auto` chose. It prints as a short report.

    Attributes:
        effort: The effort that was asked for.
        objective: The loss that was minimised.
        classes: The classes as text, in the order of the model's outputs, if the labels had any.
        metric: The score by which models were compared.
        score: The blend's `metric` on held-out rows, as a mean over the `folds`.
        folds: The number of held-out sets.
        is_complete: False if the time limit or Ctrl-C ended the fit early.
        members: The models in the blend, the heaviest first.
        text: The report.
    """

    effort: str
    objective: str
    classes: list[str]
    metric: str
    score: float | None
    folds: int
    is_complete: bool
    members: list[AutoMember]
    text: str

    def __repr__(self) -> str:
        return self.text


def of(model: _native.Model) -> AutoSummary | None:
    fields = _native.auto_summary(model)
    if fields is None:
        return None
    fields["members"] = [AutoMember(*member) for member in fields["members"]]
    return AutoSummary(**fields)

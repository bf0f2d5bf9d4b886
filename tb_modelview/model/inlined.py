"""What inlining records about the calls that it removed and the bodies that it laid out."""

from __future__ import annotations

from dataclasses import dataclass, field

from tb_modelview.model.refs import Tensor


@dataclass(frozen=True, kw_only=True)
class Branch:
    """One opened body. Argument N stands for `outer[N]`, an input of the owner."""

    owner: str
    role: str
    scope: str
    arguments: list[str]
    outer: list[Tensor]
    results: list[Tensor]
    nodes: list[str] = field(default_factory=list)  # without those of the bodies within it

    @property
    def choice(self) -> int:
        """The value of an If's condition or a Case's index that runs it."""
        if self.role.startswith("case_"):
            return int(self.role.removeprefix("case_"))
        return int(self.role == "then")


@dataclass(frozen=True, kw_only=True)
class InlinedCall:
    """A call that is gone, with the tensors that now stand for its arguments and results."""

    name: str
    stored_name: str
    function: str | None  # that holds the call
    callee: str
    inputs: list[Tensor]
    results: list[Tensor]

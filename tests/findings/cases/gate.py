"""Each model is put to a gate with a policy, some with the plain export as the base."""

import tb_modelview
from tests.findings.case import Case
from tests.findings.recipes import export
from tests.graphs import constant, node

ROWS = 'inputs = "rows.jsonl"\natol = 1'
SCALED = export(constant("w", [1, 2, 3, 4]), node("y", "Mul", "x", "w"))
UNCOSTED = export(node("y", "Mystery", "x"))


def gate(policy, has_base=False):
    def ask(path):
        folder = path.parent
        (folder / "gate.toml").write_text(policy)
        (folder / "rows.jsonl").write_text('{"x": [1, 2, 3, -4]}\n{"x": [0, 1, 0, 1]}\n')
        base = export(name="base")(folder) if has_base else None
        return tb_modelview.gate(path, base=base, policy=folder / "gate.toml")

    return ask


def with_base_if_named_so(path):
    return gate('inputs = "absent"', has_base=path.name == "second")(path)


CASES = [
    Case("step-failed", gate("max_flops = 1e9"), model=UNCOSTED, twin=SCALED),
    Case("over-budget", gate("max_parameters = 3"), model=SCALED, twin=export()),
    Case(
        "drift",
        gate(ROWS, has_base=True),
        model=export(node("y", "Abs", "x")),
        twin=export(node("y", "Softplus", "x")),
    ),
    Case("nan-output", gate(ROWS), model=export(node("y", "Sqrt", "x")), twin=export()),
    Case("drift-not-measured", with_base_if_named_so, model=export(), twin=export(name="second")),
    Case(
        "unused-waiver",
        gate('max_parameters = 3\n[[waive]]\ncode = "over-budget"\nreason = "Agreed."'),
        model=export(),
        twin=SCALED,
    ),
]

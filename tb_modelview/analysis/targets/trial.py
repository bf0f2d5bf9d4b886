"""A prediction, corrected by what the real runtime did, with its error mapped back to nodes."""

import math
import re
from dataclasses import replace

from tb_modelview.analysis.targets.check import Check, Trial, verdict_of
from tb_modelview.analysis.targets.converters.support import FALLBACKS
from tb_modelview.analysis.targets.reporting import with_calls
from tb_modelview.findings import Finding, worst_first
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import qualified

# How the Session, the importer, MLIR and tf2onnx name a node.
_NAMED = re.compile(
    r"""\{\{node\ ([^}\s]+)\}\} | \b[Nn]ode:?\ ['"]?([\w./>@-]*\w) | :",\ "([^"\s]+)"
    | \bname:\ "([^"\s]+)" | \boperation\ '?([\w./>-]*\w) | \b(?:Op|for)\ '([\w./>-]+)'""",
    re.VERBOSE,
)
_CALL_SCOPES = re.compile(
    r"^(?:import/|(?:Stateful)?PartitionedCall(?:_\d+)?/|\w+/(?:body|cond|then|else)/_\d+/)+"
)
_NOISE = re.compile(r'^\s+File "|^Graph execution error|defined at \(most recent|note: |^\s*\[\[')
MADE_UP = "made-up inputs"
_LONGEST_MESSAGE = 600
_MOST_NODES = 20
_GUESSES = (
    *("needs-fallback", "unsupported-op", "support-unknown", "xla-version-unknown"),
    "opencv-refuses",
)
_BEYOND_A_TRIAL = ("path-outside-export",)  # it may be there on this machine alone


def passed(
    predicted: Check, meta: MetaGraph, runtime: str, did: str, fallback: str | None
) -> Check:
    findings = [_overruled(f) for f in predicted.findings if f.code not in _GUESSES]
    message = f"It {did}."
    if fallback is not None:
        message = f"It converts only with ops that are not built in. {_gist(fallback)}"
        step = FALLBACKS[predicted.target]
        nodes = named_nodes(meta, fallback)
        found = Finding("needs-fallback", "warning", message, nodes=nodes, next_step=step)
        findings.append(with_calls(meta, found))
    kinds = {kind for support in predicted.signatures for kind, ops in support.ops.items() if ops}
    agrees = kinds - {"built_in"} == ({"fallback"} if fallback else set())
    confirmed = _with_trial(
        predicted, Trial(passed=True, runtime=runtime, message=message), findings
    )
    return confirmed if agrees else replace(confirmed, signatures=())


def with_values_compared(confirmed: Check, differing: dict[str, float]) -> Check:
    """Of OpenCV's outputs and TensorFlow's, on the trial's inputs."""
    assert confirmed.trial is not None
    suspects = [finding for finding in confirmed.findings if finding.code == "opencv-misreads"]
    findings = [finding for finding in confirmed.findings if differing or finding not in suspects]
    findings = [replace(f, next_step=None) if f in suspects else f for f in findings]
    verdict = "Its outputs are not TensorFlow's." if differing else "Its outputs are TensorFlow's."
    for key, gap in differing.items():
        size = (
            f"by {gap:.2g} of its largest value" if gap < math.inf else "in its size, or by a NaN"
        )
        message = f'In OpenCV, the output "{key}" differs from TensorFlow\'s {size}.'
        nodes = tuple(name for finding in suspects for name in finding.nodes)
        step = "Cut the graph with `extract`, and check the parts, to find the node."
        findings.append(Finding("opencv-differs", "warning", message, nodes=nodes, next_step=step))
    trial = replace(confirmed.trial, message=f"{confirmed.trial.message} {verdict}")
    return _with_trial(confirmed, trial, findings)


def _overruled(finding: Finding) -> Finding:
    if finding.severity != "blocker" and finding.code not in _BEYOND_A_TRIAL:
        return finding
    return replace(finding, severity="warning", message=f"{finding.message} The trial got past it.")


def failed(predicted: Check, meta: MetaGraph, runtime: str, step: str, error: str) -> Check:
    message, nodes = f"It failed while {step}: {_gist(error)}", named_nodes(meta, error)
    blockers = [finding for finding in predicted.findings if finding.severity == "blocker"]
    cause = next((f for f in blockers if not set(f.nodes).isdisjoint(nodes)), None)
    cause = cause or next(iter(blockers), None)
    finding = Finding(
        "trial-failed",
        "blocker",
        message,
        nodes=nodes or (cause.nodes if cause else ()),
        next_step=(cause and cause.next_step) or _step_after(predicted.target, step),
    )
    is_conclusive = bool(blockers) or MADE_UP not in step
    findings = [with_calls(meta, finding), *predicted.findings]
    findings = [found for found in findings if found.code != "warmup-valid" or "warmup" not in step]
    confirmed = _with_trial(
        predicted,
        Trial(passed=False, runtime=runtime, message=message, conclusive=is_conclusive),
        findings,
    )
    return confirmed if blockers else replace(confirmed, signatures=())


def _step_after(target: str, step: str) -> str:
    if MADE_UP in step:
        again = f"`tb-modelview check --target {target} --confirm --inputs FILE`"
        return f"If the made-up inputs are the cause, give real ones: {again}."
    if "warmup" in step:
        return "Remove the warmup file, or write one with inputs that the model takes."
    if "converting" in step:
        return "Rewrite that part, or cut it off with `extract`."
    return "Correct that, and export the model again."


def _with_trial(predicted: Check, trial: Trial, findings: list[Finding]) -> Check:
    return replace(
        predicted,
        verdict=verdict_of(findings),
        prediction=False,
        basis=trial.runtime,
        findings=worst_first(findings),
        trial=trial,
    )


def _gist(error: str) -> str:
    """Without Python's stack and MLIR's locations."""
    error = error.partition("Original stack trace")[0]
    error = re.sub(r"(?s)Detected at node.*?\n\n(?=\S)", "", error)
    error = re.sub(r"<unknown>:0: (error: )?|loc\(.*\)\): |loc\(.*?\): ", "", error)
    lines = [line.strip() for line in error.splitlines() if not _NOISE.search(line)]
    summary = [line for line in lines if line.startswith(("TF Select ops:", "Custom ops:"))]
    text = " ".join(dict.fromkeys(filter(None, summary or lines))) or error.strip()
    return text[:_LONGEST_MESSAGE] + ("…" if len(text) > _LONGEST_MESSAGE else "")


def named_nodes(meta: MetaGraph, error: str) -> tuple[str, ...]:
    """A runtime names an inlined node after the calls around it. Calls come last."""
    graph = meta.graph
    functions = [*meta.served, *(name for name in graph.functions if name in error)]
    functions = sorted(dict.fromkeys(functions), key=lambda name: not name or name not in error)
    found: dict[str, bool] = {}
    for text in dict.fromkeys(filter(None, (t for group in _NAMED.findall(error) for t in group))):
        name, _, stated = text.partition("@")
        places = [stated] if stated in graph.functions else functions
        options: list[tuple[str, str | None]] = [(name, None)] if not stated else []
        options += [(_CALL_SCOPES.sub("", name), function) for function in places]
        for short, function in options:
            if node := graph.body(function).nodes.get(short):
                found[qualified(short, function)] = bool(graph.callee(node))
                break
    proper = [origin for origin, is_call in found.items() if not is_call]
    return tuple(proper or found)[:_MOST_NODES]

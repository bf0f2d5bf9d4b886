"""Signatures with what it takes to call them: feature specs and code to paste."""

from dataclasses import dataclass

from tb_modelview.analysis.calling import requests
from tb_modelview.analysis.calling.drawn import Drawn
from tb_modelview.analysis.calling.features import ExampleSpec, example_specs
from tb_modelview.analysis.calling.groups import InputGroup, input_groups
from tb_modelview.analysis.calling.python_snippet import (
    example_source,
    own_source,
    python_snippet,
    unfilled_variable,
)
from tb_modelview.analysis.calling.rest import predict_obstacle, rest_obstacle
from tb_modelview.analysis.calling.sample_inputs import made_up
from tb_modelview.errors import Refused
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.objects import ConcreteFunction, concrete_functions
from tb_modelview.model.op_groups import DRAWS
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature, dense_parts
from tb_modelview.phrases import shell_line

_LARGEST_SHOWN = 600  # elements; a larger request is written by a command


@dataclass(frozen=True, kw_only=True)
class SignatureUsage:
    signature: Signature
    examples: tuple[ExampleSpec, ...]
    snippets: dict[str, str]  # python, curl, grpc, command
    groups: tuple[InputGroup, ...] = ()
    notes: tuple[str, ...] = ()  # why a snippet is missing, or may not run


@dataclass(frozen=True, kw_only=True)
class Signatures:
    signatures: tuple[SignatureUsage, ...]
    concrete_functions: tuple[ConcreteFunction, ...]


def signatures(meta: MetaGraph, key: str | None = None) -> Signatures:
    """The default signature comes first."""
    default = meta.signature(key)
    chosen = [default, *(s for s in meta.all_signatures() if s is not default and key is None)]
    chosen = [s for s in chosen if s.outputs or not s.inferred]
    usages = (_usage(meta, signature) for signature in chosen)
    return Signatures(
        signatures=tuple(usages), concrete_functions=tuple(concrete_functions(meta.object_graph))
    )


def _usage(meta: MetaGraph, signature: Signature) -> SignatureUsage:
    is_served = meta.model.kind == "saved_model" and not signature.inferred
    obstacle = rest_obstacle(signature) if is_served else None
    try:
        inputs, doubt = made_up(meta, signature, batch=1)
    except Refused:
        inputs, doubt = None, None
    snippets = {"python": _python(meta, signature, inputs)}
    if is_served and inputs is not None:
        if obstacle is None and sum(value.size for value in inputs.values()) <= _LARGEST_SHOWN:
            snippets["curl"] = requests.request(meta, signature).curl
        elif obstacle is None:
            snippets["curl"] = requests.curl_by_file(meta, signature)
        if predict_obstacle(signature) is None:
            snippets["grpc"] = requests.grpc_client(meta, signature, inputs)
    snippets["command"] = shell_line(requests.request_command(meta, signature, "run"))
    notes = obstacle, doubt, _own_input(meta, signature), _no_values(meta, signature)
    return SignatureUsage(
        signature=signature,
        examples=example_specs(meta, signature),
        snippets=snippets,
        groups=input_groups(meta, signature),
        notes=tuple(filter(None, notes)),
    )


def _no_values(meta: MetaGraph, signature: Signature) -> str | None:
    name = unfilled_variable(meta, signature)
    return name and (
        f'The variable "{name}" has no initial value here. '
        "The snippet runs only once the variables are restored."
    )


def _own_input(meta: MetaGraph, signature: Signature) -> str | None:
    """Of a training graph."""
    if not signature.inferred:
        return None
    if source := own_source(meta, signature):
        return (
            f'The graph takes its data from "{source}". The snippet runs only with the files '
            "behind that, and with its iterator or queue started."
        )
    draws = {node.name for node in meta.graph.main.with_op(DRAWS)}
    if drawn := [key for key in signature.inputs if parse_tensor(key)[0] in draws]:
        return f'In training, an iterator or queue gives "{drawn[0]}". The snippet feeds it.'
    return None


def _python(meta: MetaGraph, signature: Signature, inputs: dict[str, Drawn] | None) -> str:
    specs = dense_parts(signature.inputs)
    if inputs is None:
        return python_snippet(meta, signature, dict.fromkeys(specs, "..."), [])
    sources = {key: requests.array_source(value, specs[key].dtype) for key, value in inputs.items()}
    preamble: list[str] = []
    for spec in example_specs(meta, signature)[:1]:
        if spec.message == "Example" and inputs[spec.input].shape == (1,):
            preamble = example_source(inputs[spec.input].first())
            sources[spec.input] = "[example.SerializeToString()]"
    return python_snippet(meta, signature, sources, preamble)

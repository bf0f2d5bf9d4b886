"""What TF Serving's Predict can carry, and what its JSON can (`json_tensor.cc`)."""

from tb_modelview.model.signatures import Signature

_IN_JSON = frozenset(
    "float32 float64 int8 int16 int32 int64 uint8 uint32 uint64 string bool".split()
)


def predict_obstacle(signature: Signature) -> str | None:
    for key, spec in (*signature.inputs.items(), *signature.outputs.items()):
        if spec.composite:
            return (
                f'TF Serving cannot call "{signature.key}", by REST or by gRPC: it wants one dense '
                f'tensor for "{key}", which is {spec.composite}. Export its components instead.'
            )
    return None


def rest_obstacle(signature: Signature) -> str | None:
    specs = (*signature.inputs.items(), *signature.outputs.items())
    reasons = [
        f'"{key}" is {s.dtype}, which its JSON lacks'
        for key, s in specs
        if s.dtype and s.dtype not in _IN_JSON
    ]
    if not signature.inputs:
        reasons.append("it has no input")
    by_grpc = "Use gRPC: `tb-modelview request --format grpc`."
    return predict_obstacle(signature) or next(
        (f'TF Serving cannot call "{signature.key}" by REST: {r}. {by_grpc}' for r in reasons), None
    )

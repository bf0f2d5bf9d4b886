"""Python that calls a TFLite or Keras model."""

from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature


def tflite_lines(
    meta: MetaGraph, signature: Signature, sources: dict[str, str], path: str
) -> list[str]:
    from tb_modelview.model.tflite.ends import contents_of

    lines = [f"interpreter = Interpreter(model_path={path})"]
    if contents_of(meta.model.source).signatures:
        return [
            *lines,
            "inputs = {",
            *(f"    {key!r}: {source}," for key, source in sources.items()),
            "}",
            f"print(interpreter.get_signature_runner({signature.key!r})(**inputs))",
        ]
    assert meta.graph.translation is not None
    places = meta.graph.translation.places
    indices = {key: places[parse_tensor(s.name or "")][1] for key, s in signature.inputs.items()}
    return [
        *lines,
        "inputs = {",
        *(f"    {indices[key]}: {source}," for key, source in sources.items()),
        "}",
        "for index, value in inputs.items():",
        "    interpreter.resize_tensor_input(index, value.shape)",
        "interpreter.allocate_tensors()",
        "for index, value in inputs.items():",
        "    interpreter.set_tensor(index, value)",
        "interpreter.invoke()",
        "for output in interpreter.get_output_details():",
        "    print(output['name'], interpreter.get_tensor(output['index']))",
    ]


def keras_package(meta: MetaGraph) -> str:
    """Keras 3 cannot load all that Keras 2 saved."""
    version = getattr(meta.model.source, "version", None) or "3"
    return "tf_keras" if version.startswith(("1.", "2.")) else "keras"


def keras_lines(meta: MetaGraph, sources: dict[str, str], path: str) -> list[str]:
    from tb_modelview.model.keras.config import field_of

    ends = field_of(getattr(meta.model.source, "config", {}), "config", dict) or {}
    if isinstance(ends.get("input_layers"), dict) and "class_name" not in ends["input_layers"]:
        inputs = ["inputs = {", *(f"    {k!r}: {source}," for k, source in sources.items()), "}"]
    elif len(sources) == 1:
        inputs = [f"inputs = {next(iter(sources.values()))}"]
    else:
        inputs = ["inputs = [", *(f"    {source}," for source in sources.values()), "]"]
    return [
        f"model = keras.models.load_model({path}, compile=False)",
        *inputs,
        "print(model(inputs))",
    ]

"""The questions that have no meaning for a kind of model. Each is refused here, and only here."""

from tb_modelview.errors import Refused
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.model.files import ModelFiles

_OF_TENSORFLOW = {
    "check": "Targets are checked for",
    "convert": "Converting is for",
    "extract": "Extracting is for",
    "freeze": "Freezing is for",
    "profile": "Profiling is for",
    "events": "Event files are made of",
    "request": "TF Serving's requests are for",
    "collections": "Collections are found in",
    "op_list_file": "An OpList is made of",
}
_UNANSWERED = {
    "tflite": tuple(_OF_TENSORFLOW),
    "keras": tuple(_OF_TENSORFLOW),
    "keras_weights": (*_OF_TENSORFLOW, "graph"),
}
_STEPS = {
    "tflite": "Use the SavedModel that it was converted from.",
    "keras": "Export one: keras.models.load_model(path).export(folder)",
    "keras_weights": "Use `weights` or `diff`, or open the model that it belongs to.",
}


def unanswered(kind: str) -> tuple[str, ...]:
    return _UNANSWERED.get(kind, ())


def require_answer(model: ModelFiles, question: str) -> None:
    if question not in unanswered(model.kind):
        return
    what, step = f"{model} is a {KIND_NAMES[model.kind]}", _STEPS[model.kind]
    if model.kind == "keras_weights":
        raise Refused(f"{what}: it holds weights but no graph. {step}")
    raise Refused(f"{_OF_TENSORFLOW[question]} a SavedModel or a GraphDef, and {what}. {step}")

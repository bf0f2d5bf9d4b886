"""The command that does what the tab's controls are set to, for what only a terminal can do."""

from tb_modelview.errors import unknown
from tb_modelview.phrases import shell_line
from tb_modelview.server.call import Call

_ABOUT_A_SIGNATURE = ("run", "freeze", "profile", "request", "summary", "cost", "diff")
_COMMANDS = (*_ABOUT_A_SIGNATURE, "convert", "check", "audit")


def fetched(call: Call) -> list[str]:
    return (call.text("fetch") or "").replace(",", " ").split()


def command_line(call: Call, name: str) -> str:
    from tb_modelview.analysis.calling.requests import request_command

    if name not in _COMMANDS:
        raise unknown("command", name, "the tab", _COMMANDS)
    meta = call.meta()
    words = request_command(meta, meta.signature(call.text("signature")), name)
    if name == "convert":  # naming a meta graph would drop the others
        return shell_line(words[:3])
    if name == "diff":
        base = call.meta("base")
        words[2:3] = [request_command(base, base.signature())[2], words[2], "--run", "--layers"]
    if len(meta.siblings) > 1 and "--tags" not in words:
        words.append(f"--meta-graph={meta.index}")
    if name == "check" and (target := call.text("target")):  # only a trial's commands have one
        words += [f"--target={target}", "--confirm"]
        words += ["--device=cpu"] if call.text("device") else []
    elif name not in _ABOUT_A_SIGNATURE:
        return shell_line(word for word in words if not word.startswith("--signature="))
    # Not parsed: a slip in a shape must not hide the command.
    shapes = filter(None, map(str.strip, (call.text("shapes") or "").split(";")))
    words += [f"--input-shape={shape}" for shape in shapes]
    if name == "run":
        words += [f"--fetch={tensor}" for tensor in fetched(call)]
        words += ["--first-nan"] if call.flag("first_nan") else []
    if name == "freeze":
        words += ["--optimize"] if call.flag("optimize") else []
        words += ["--pass-state"] if call.flag("pass_state") else []
    if name == "profile" and (threads := call.text("threads")):
        words.append(f"--threads={threads}")
    if name in ("run", "diff"):
        words += ["--inputs", inputs] if (inputs := call.text("inputs")) else []
    return shell_line([*words, "frozen.pb"] if name == "freeze" else words)

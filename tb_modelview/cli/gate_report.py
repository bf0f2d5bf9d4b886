"""A gate's verdict as text, as Markdown for a pull request, or as JUnit XML."""

from xml.etree import ElementTree

from tb_modelview.cli import console
from tb_modelview.cli.console import say
from tb_modelview.cli.sections import bullets, escaped, outputs_section, section
from tb_modelview.operations.gate.judging import Gate, GateFinding
from tb_modelview.phrases import counted, visible


def _verdict(gate: Gate) -> str:
    return "Gate passed" if gate.passed else "Gate failed"


def _subject(gate: Gate) -> str:
    return f"{gate.model}, against {gate.base}" if gate.base else gate.model


def _step_rows(gate: Gate) -> list[tuple[str, str, str]]:
    rows = []
    for step in gate.steps:
        own = [finding for finding in gate.findings if step.name in finding.steps]
        waived = sum(step.name in finding.steps for finding in gate.waived)
        remarks = [counted(len(own), "finding")] * bool(own) + [f"{waived:,} waived"] * bool(waived)
        rows.append((step.name, "passed" if step.passed else "FAILED", ", ".join(remarks)))
    return rows


def show_text(gate: Gate) -> None:
    say(f"{_verdict(gate)}: {_subject(gate)}", "")
    console.table(("", "", ""), _step_rows(gate), "  ")
    for title, fails in (("Why it failed", True), ("Also found", False)):
        if found := [finding for finding in gate.findings if finding.fails == fails]:
            say("", title)
            console.findings(found, lambda line: say(f"  {line}"))
    if gate.waived:
        say("", "Waived")
    for finding in gate.waived:
        say(f"  {_line(finding)}", f"      reason: {finding.reason}")
    if gate.changes:
        say("", "Since the base", *(f"  {sentence}" for sentence in gate.changes))
    outputs_section(gate.outputs, markdown=False)


def show_markdown(gate: Gate) -> None:
    say(f"## {_verdict(gate)}", "", escaped(_subject(gate)))
    bullets(gate.changes, markdown=True)
    header = ("Severity", "Code", "Step", "Finding")
    for title, fails in (("Why it failed", True), ("Also found", False)):
        rows = [
            (f.severity, f.code, ", ".join(f.steps), f"{f.message} {f.next_step or ''}".strip())
            for f in gate.findings
            if f.fails == fails
        ]
        section(title, header, rows, markdown=True)
    waived = [(f.code, f.message, f.reason) for f in gate.waived]
    section("Waived", ("Code", "Finding", "Reason"), waived, markdown=True)
    outputs_section(gate.outputs, markdown=True)
    section("Steps", ("Step", "Result", "Findings"), _step_rows(gate), markdown=True)


def _line(finding: GateFinding) -> str:
    return f"{finding.severity} [{finding.code}] {finding.message}"


def _xml_text(text: str) -> str:
    """XML has no way to spell a control character or a non-character."""
    return visible(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def show_junit(gate: Gate) -> None:
    """A test case for each step."""
    failures = sum(not step.passed for step in gate.steps)
    totals = {"tests": str(len(gate.steps)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=_xml_text(_subject(gate)))
    for step in gate.steps:
        name = _xml_text(step.name)
        case = ElementTree.SubElement(suite, "testcase", classname="tb-modelview gate", name=name)
        own = [finding for finding in gate.findings if step.name in finding.steps]
        if failing := [finding for finding in own if finding.fails]:
            message, code = _xml_text(failing[0].message), failing[0].code
            failure = ElementTree.SubElement(case, "failure", message=message, type=code)
            failure.text = "\n".join(_xml_text(_line(finding)) for finding in failing)
        others = [_line(finding) for finding in own if not finding.fails]
        others += [
            f"waived: {_line(f)} Reason: {f.reason}" for f in gate.waived if step.name in f.steps
        ]
        if others:
            ElementTree.SubElement(case, "system-out").text = "\n".join(map(_xml_text, others))
    ElementTree.indent(root)
    console.say_code(ElementTree.tostring(root, "us-ascii", xml_declaration=True).decode())

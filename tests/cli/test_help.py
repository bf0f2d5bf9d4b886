import re

import pytest

from tb_modelview.cli.main import parser


def test_help_lists_every_command_once_under_its_job(capsys):
    with pytest.raises(SystemExit):
        parser().parse_args(["no such command"])
    commands = re.findall(r"[a-z-]+", capsys.readouterr().err.rpartition("choose from")[2])
    shown = parser().format_help()
    assert sorted(re.findall(r"(?m)^  ([a-z][a-z-]*)\s", shown)) == sorted(commands)
    assert "Gate a release:\n  gate " in shown


def test_each_command_is_found_with_only_its_own_module():
    def commands(root):
        (chooser,) = (action for action in root._actions if action.choices)
        return set(chooser.choices)

    everything = commands(parser())
    assert all(name in commands(parser(name)) < everything for name in everything)

"""Public models with TensorFlow's answers. Tests on them are skipped where they are absent."""

import csv
import json
import os
from pathlib import Path

import pytest

from tests.conftest import ROOT

SHARED = Path(os.environ.get("TB_MODELVIEW_CORPUS", ROOT.parent / "shared"))
CORPUS, CASES, FORMATS = SHARED / "corpus", SHARED / "cases", SHARED / "formats"
IS_PRESENT = (CORPUS / "expected.json").exists()
needs_corpus = pytest.mark.skipif(not IS_PRESENT, reason="there is no corpus")

EXPECTED = json.loads((CORPUS / "expected.json").read_text()) if IS_PRESENT else {}
MANIFEST = (
    list(csv.DictReader((CORPUS / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))
    if IS_PRESENT
    else []
)

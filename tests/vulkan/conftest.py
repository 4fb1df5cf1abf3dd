import pytest
from support.anv import installed_manifest


@pytest.fixture(autouse=True)
def on_lavapipe(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(installed_manifest("lvp")))

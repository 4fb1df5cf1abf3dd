import pytest

LAVAPIPE = "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json"


@pytest.fixture(autouse=True)
def on_lavapipe(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", LAVAPIPE)

import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def public():
    """A folder that an ordinary user can read, which pytest's own are not."""
    folder = Path(tempfile.mkdtemp(prefix="perfquery-test-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)

import pytest
from analyzer_support import ANALYZE_ALL, SCENE, simulated
from browsers import Chromium, Firefox
from support.harness import run


@pytest.fixture(scope="package")
def chromium():
    session = Chromium()
    yield session
    session.close()


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    session = Firefox(tmp_path_factory.mktemp("firefox"))
    yield session
    session.close()


@pytest.fixture
def browser(request):
    """Chromium, unless the test is marked IN_BOTH."""
    session = request.getfixturevalue(getattr(request, "param", "chromium"))
    yield session
    session.assert_quiet()


@pytest.fixture(scope="package")
def scene(tmp_path_factory):
    """A recording on simulated iris, with its page beside it."""
    folder = tmp_path_factory.mktemp("scene")
    run(*simulated("sklgt2", "--script", "draw-time 10ms"), *ANALYZE_ALL, "-o",
        folder / "scene.html", "--", SCENE, 6, 1)
    return folder / "scene.record"

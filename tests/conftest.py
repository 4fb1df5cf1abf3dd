import pytest

pytest.register_assert_rewrite("support")

from support.harness import Script, Sim, program  # noqa: E402


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("real_time"):
            item.add_marker(pytest.mark.flaky(reruns=4, reruns_delay=3))


@pytest.fixture
def sim(tmp_path):
    return Sim(tmp_path)


@pytest.fixture
def drive(sim):
    """Starts tests/programs/drive.c on a simulated GPU, with the device and one context open."""
    def start(platform, *options, **keywords):
        script = Script(*sim.command(platform, *options), program("drive"), **keywords)
        script("open; context 0")
        return script
    return start

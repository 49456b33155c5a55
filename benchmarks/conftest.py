import pytest
from threadpoolctl import threadpool_limits

RESULTS = []


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def record(request):
    """Keep a figure, and list it at the end of the run."""

    def keep(name, value):
        RESULTS.append(f"{request.node.name}: {name} = {value:,.2f}")

    return keep


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    terminalreporter.write_line("\n".join(RESULTS))

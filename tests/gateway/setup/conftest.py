import pytest

from gateway.home import Home


@pytest.fixture(autouse=True)
def local_endpoints(stopped, monkeypatch):
    """Even the default servers are the fake one."""
    monkeypatch.setenv("OLLAMA_HOST", stopped.model.url.removeprefix("http://"))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{stopped.model.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", stopped.model.url)


@pytest.fixture
def fresh(stopped, tmp_path):
    """A world whose home does not exist yet."""
    stopped.home = Home(tmp_path / "fresh")
    return stopped

import pytest


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    """MuJoCo writes its warnings to a file in the working directory."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Saves the sections of a model as `model.xml`, the first of them on line 2."""

    def save(sections, name="model.xml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"<mujoco>\n{sections}\n</mujoco>", encoding="utf-8")
        return path

    return save

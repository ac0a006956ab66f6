"""What editors and type checkers see of the Python interface."""

import jedi
import mypy.api
import pytest

import accentsep
from tests.support import PROJECT

SCRIPT = """
import accentsep

result = accentsep.run_search(data="demo", covariance="basic", gamma_range=(0.1, 1), drop=["a"])
best: float | None = result.best_value
accentsep.run_search(n_trails=3)  # wrong
accentsep.run_search(n_trials="many")  # wrong
accentsep.run_search(covariance="round")  # wrong
accentsep.run_evaluate(missing="skip")  # wrong
result.best_valeu  # wrong
accentsep.run_serach()  # wrong
"""


def completions(code):
    script = jedi.Script(f"import accentsep\n{code}", project=jedi.Project(PROJECT))
    return {each.name for each in script.complete()}


def test_an_editor_completes_options_results_and_every_public_name():
    assert {"data=", "n_trials=", "gamma_range="} <= completions("accentsep.run_search(")
    notebook = jedi.Interpreter("run_search(lab", [{"run_search": accentsep.run_search}])
    assert "label=" in {each.name for each in notebook.complete()}
    assert {"best_value", "findings"} <= completions("accentsep.run_search().")
    assert set(accentsep.__all__) <= completions("accentsep.")
    assert all(hasattr(accentsep, name) for name in accentsep.__all__)


def test_mypy_catches_each_wrong_call_and_no_right_one(tmp_path, monkeypatch):

    monkeypatch.chdir(PROJECT)
    (script := tmp_path / "script.py").write_text(SCRIPT)
    report = mypy.api.run([str(script)])[0]
    found = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert found == {n for n, line in enumerate(SCRIPT.splitlines(), 1) if "# wrong" in line}, (
        report
    )
    assert (PROJECT / "accentsep/py.typed").exists()


def test_errors_in_python_name_keywords_and_on_the_command_line_flags(cli):
    with pytest.raises(accentsep.InputError, match=r"give `gamma` or `gamma_range`, not both"):
        accentsep.run_search(gamma=1, gamma_range=(1, 2))
    assert "--gamma or --gamma-range" in cli("search", "--gamma", 1, "--gamma-range", 1, 2).err

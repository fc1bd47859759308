"""The docs are run as they are written."""

import re
import shutil

import pytest
import yaml

from docs import generate

each_page = pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def rounded(text):
    """The last digits of a full-precision number differ between machines."""
    return re.sub(r"\d\.\d{9,}", lambda number: f"{float(number[0]):.6f}", text)


@each_page
def test_tables_and_shown_output_are_current_and_every_command_runs(page, tmp_path):
    text = page.read_text("utf-8")
    assert rounded(generate.with_output(generate.with_tables(text), tmp_path)) == rounded(text), "run `make docs`"


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "config",
    [block for page in generate.PAGES for block in blocks(page, "yaml") if block.startswith("dataset")],
    ids=lambda text: str(len(text)),
)
def test_configs_run(cli, config):
    assert cli.record("cv", cli.write(config, "c.yaml"))["candidates"]


def test_the_workflow_gates_and_writes_a_summary(tmp_path):
    page = generate.ROOT / "docs" / "ci.md"
    generate.with_output(page.read_text("utf-8"), tmp_path)
    gate = yaml.safe_load(blocks(page, "yaml")[0])["jobs"]["test-error"]["steps"][-1]["run"]
    generate.shell(gate, tmp_path)
    assert "Gate against passed" in (tmp_path / "summary.md").read_text("utf-8")
    with pytest.raises(RuntimeError, match="Gate max-error failed"):
        generate.shell(gate.replace("0.3", "0.1"), tmp_path)


def test_every_warning_is_documented():
    source = "".join(file.read_text("utf-8") for file in (generate.ROOT / "predlearn_cli").rglob("*.py"))
    codes = set(re.findall(r'Notice\(\s*"([a-z-]+)"', source))
    manual = (generate.ROOT / "docs" / "commands.md").read_text("utf-8")
    assert len(codes) > 5 and [code for code in codes if f"| `{code}` |" not in manual] == []


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_runs(cli, page):
    shutil.copy(generate.ROOT / "datasets" / "haberman.csv", "patients.csv")
    code = "".join(blocks(generate.ROOT / page, "python"))
    names = {}
    exec(code, names)
    assert 0.15 < names["result"].delivered.test_error < 0.3

"""The manual is run as it is written."""

import re
from pathlib import Path

import pytest
import yaml

from docs import generate
from predlearn_cli.learners.registry import built_in

DOCS = generate.ROOT / "docs"
each_page = pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # so that `cli`, which does the same, restores the first folder
    with generate.as_a_reader(tmp_path):
        yield


def blocks(page, language):
    return [text for kind, text in generate.BLOCK.findall(page.read_text("utf-8")) if kind == language]


def rounded(text):
    """The last digits of a full-precision number differ between machines."""
    return re.sub(r"\d\.\d{9,}", lambda number: f"{float(number[0]):.6f}", text)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_tables_and_shown_output_are_current_and_every_command_runs(page):
    text = page.read_text("utf-8")
    assert rounded(generate.rewritten(text)) == rounded(text), "run `make docs`"


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = (generate.ROOT / "README.md").read_text("utf-8")
    assert [
        page.name for page in DOCS.glob("*.md") if f"](docs/{page.name})" not in readme.partition("## Docs")[2]
    ] == []


@pytest.mark.parametrize(
    "config",
    [block for page in generate.PAGES for block in blocks(page, "yaml") if block.startswith("dataset")],
    ids=lambda text: str(len(text)),
)
def test_configs_run(cli, config):
    assert cli.record("cv", cli.write(config, "c.yaml"))["candidates"]


def test_the_workflow_gates_and_writes_a_summary(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    page = DOCS / "ci.md"
    generate.rewritten(page.read_text("utf-8"))
    gate = yaml.safe_load(blocks(page, "yaml")[-1])["jobs"]["test-error"]["steps"][-1]["run"]
    generate.run(gate)
    assert "Gate against passed" in Path("summary.md").read_text("utf-8")
    with pytest.raises(RuntimeError, match="Gate max-error failed"):
        generate.run(gate.replace("0.19", "0.1"))


def test_the_monthly_check_passes_like_rows_and_fails_on_drift(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    page = DOCS / "ci.md"
    generate.rewritten(page.read_text("utf-8"))
    check = blocks(page, "sh")[-1].strip()
    generate.run("awk 'NR == 1 || NR % 2' patients.csv > month.csv")
    generate.run(check)
    generate.run("awk -F, -v OFS=, 'NR > 1 { $3 += 10 } 1' patients.csv > month.csv")
    with pytest.raises(RuntimeError, match="drift"):
        generate.run(check)


def test_every_warning_is_documented():
    source = "".join(file.read_text("utf-8") for file in (generate.ROOT / "predlearn_cli").rglob("*.py"))
    codes = set(re.findall(r'Notice\(\s*"([a-z-]+)"', source))
    manual = (DOCS / "commands.md").read_text("utf-8")
    assert len(codes) > 5
    assert [code for code in codes if f"| `{code}` |" not in manual] == []


def test_every_learner_is_in_the_readme_and_has_a_definition():
    readme = (generate.ROOT / "README.md").read_text("utf-8")
    written_by_hand = generate.GENERATED.sub("", (DOCS / "learners.md").read_text("utf-8"))
    for text in (readme, written_by_hand):
        assert [name for name in built_in() if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_runs(page):
    names = {}
    exec("".join(blocks(generate.ROOT / page, "python")), names)
    assert 0.15 < names["result"].delivered.test_error < 0.3

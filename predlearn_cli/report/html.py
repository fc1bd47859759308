"""A document as one self-contained page: the verdict first, then tables, figures, warnings and how it was made."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path

import yaml

from predlearn_cli.experiments.records import plain
from predlearn_cli.experiments.results import ExperimentResult, Result
from predlearn_cli.report.document import Document, Text, TextTable
from predlearn_cli.report.methods import methods_paragraph

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d232a; background: #fff; max-width: 58rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; } h2 { font-size: 1.15rem; margin-top: 2.2rem; border-bottom: 1px solid #d5dbe1; }
h3 { font-size: 1rem; margin-bottom: .3rem; }
.verdict { font-size: 1.1rem; background: #e8f2f9; border-left: 4px solid #0072b2; padding: .1rem 1rem; }
.note { color: #59636e; font-size: .9rem; }
.warning { background: #fdf4e0; border-left: 4px solid #e69f00; padding: .5rem 1rem; }
.scroll { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .92rem; }
th, td { padding: .15rem .6rem; text-align: left; white-space: pre; overflow-wrap: normal; }
th { border-bottom: 1.5px solid #1d232a; } tbody tr:nth-child(even) { background: #f6f8fa; }
.r { text-align: right; } .w { white-space: normal; } .g { font-family: monospace; color: #0072b2; }
tbody tr.chosen { font-weight: 600; background: #e2f4ed; }
@media (max-width: 32rem) { table { font-size: .78rem; } th, td { padding: .15rem .3rem; } }
img { max-width: 100%; } pre { background: #f6f8fa; padding: 1rem; overflow-x: auto; font-size: .85rem; }
"""
NOTEBOOK_STYLE = """
.predlearn table { margin-left: 0; } .predlearn .note { opacity: .7; } .predlearn tr.chosen { font-weight: 600; }
.predlearn .l, .predlearn .w, .predlearn .g { text-align: left; } .predlearn .r { text-align: right; }
.predlearn .g { font-family: monospace; color: #0072b2; } .predlearn .scroll { overflow-x: auto; }
"""


def page(result: Result, document: Document, figures: Sequence[tuple[str, bytes]], folder: Path) -> str:
    """`figures` are descriptions with SVG images."""
    read = plain(getattr(result, "dataset", None) or getattr(result, "input", None) or {})
    source = read.get("source")
    title = escape(f"predlearn {result.command}" + (f": {source}" if source else ""))
    verdicts = [block for block in document if isinstance(block, Text) and block.role == "verdict"]
    parts = [f"<h1>{title}</h1>"]
    if verdicts:
        parts.append(f'<div class="verdict">{"".join(f"<p>{escape(each.text)}</p>" for each in verdicts)}</div>')
    parts += ["<h2>Results</h2>", *(_block(block) for block in document if block not in verdicts)]
    if figures:
        parts.append("<h2>Figures</h2>")
        parts += [
            f'<img alt="{escape(about)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
            for about, svg in figures
        ]
    warnings = [f'<p class="warning"><b>{escape(w.code)}</b>: {escape(w.message)}</p>' for w in result.warnings]
    parts += ["<h2>Warnings</h2>", *(warnings or ["<p>None.</p>"])]
    if isinstance(result, ExperimentResult):
        parts += ["<h2>Methods</h2>", f"<p>{escape(methods_paragraph(result))}</p>"]
    config = yaml.safe_dump(
        plain(result.settings(folder)), sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    digest = read.get("sha256")
    parts += ["<h2>Config and versions</h2>", f"<pre>{escape(config)}</pre>"]
    parts.append(f'<p class="note">{escape(versions)}{escape(f". Data SHA-256: {digest}") if digest else ""}</p>')
    body = "\n".join(parts)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{STYLE}</style>
</head>
<body>
{body}
</body>
</html>
"""


def fragment(result: Result, document: Document) -> str:
    """For a notebook, whose own style it takes."""
    verdicts = [block for block in document if isinstance(block, Text) and block.role == "verdict"]
    parts = [f"<p><b>{escape(each.text)}</b></p>" for each in verdicts]
    parts += [f"<p>⚠ <b>{escape(each.code)}</b>: {escape(each.message)}</p>" for each in result.warnings]
    parts += [_block(block) for block in document if block not in verdicts]
    return f'<div class="predlearn tex2jax_ignore mathjax_ignore"><style>{NOTEBOOK_STYLE}</style>{"".join(parts)}</div>'


def _block(block: Text | TextTable) -> str:
    if isinstance(block, Text):
        return (
            f"<h3>{escape(block.text)}</h3>"
            if block.role == "heading"
            else f'<p class="{block.role}">{escape(block.text)}</p>'
        )

    def cells(tag: str, row: Sequence[str]) -> str:
        return "".join(
            f'<{tag} class="{kind}">{escape(cell)}</{tag}>' for cell, kind in zip(row, block.kinds, strict=True)
        )

    chosen = ' class="chosen"'
    rows = "\n".join(
        f"<tr{chosen * (i in block.highlighted)}>{cells('td', row)}</tr>" for i, row in enumerate(block.rows)
    )
    head = f"<thead><tr>{cells('th', block.header)}</tr></thead>"
    return f'<div class="scroll"><table>{head}<tbody>\n{rows}\n</tbody></table></div>'

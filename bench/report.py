"""Makes the tables and the chart of docs/performance.md, and its subpages, from the JSON in docs/performance/."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

DOCS = Path(__file__).resolve().parent.parent / "docs"
HEADINGS = ("Case", "Dtype", "Time", "Rate", "Of copy", "vs eager", "vs compiled")
PEERS = ("eager", "compiled")
TITLES = {"core": "Core operators", "catalogue": "The general catalogue", "models": "Model operators"}
# A case belongs to the first family whose pattern matches the start of its title.
FAMILIES = {
    "Fused expressions": "fused ",
    "Norms": r"\w+_norm ",
    "Softmax": r"\w*softmax ",
    "Copies": "fill|rearrange|embedding|(fp8_)?paged_caching",
    "Quantised GEMM": r"\w+_gemm |linear_mxfp4",
    "GEMM": "gemm ",
    "Attention": "flash_attention|paged_attention|general_attention",
    "RoPE": "rope |norm_rope",
    "Sampling": "random_sample|sampler",
    "Quantising and repacking": r"\w*(quant|repack)",
    "Experts": "fused_moe",
    "Recurrences": r"\w+delta_rule|mamba|rwkv",
    "Sparse attention": "fp8_|nsa_",
    "Elementwise": "",
}

Row = dict[str, Any]
Result = dict[str, Any]


def is_compute_bound(row: Row) -> bool:
    return bool(row["flops"] > 20 * row["bytes"])


def cells(row: Row) -> tuple[str, ...]:
    seconds = row["seconds"]
    ours = seconds["ours"]
    time = f"{ours * 1e6:.1f} us" if ours < 1e-3 else f"{ours * 1e3:.2f} ms"
    if is_compute_bound(row):
        rate, share = f"{row['flops'] / ours / 1e9:,.0f} GFLOP/s", ""
    else:
        rate, share = f"{row['bytes'] / ours / 1e9:,.0f} GB/s", f"{seconds['copy'] / ours:.0%}"
    speedups = (f"{seconds[peer] / ours:.2f}x" if peer in seconds else "" for peer in PEERS)
    return row["case"], row["dtype"], time, rate, share, *speedups


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    lines = list(zip(*columns, strict=True))
    lines.insert(1, ("---", *["--:"] * (len(columns) - 1)))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def family_of(row: Row) -> str:
    """The catalogue's rows name their own."""
    return str(row.get("family") or next(name for name, cases in FAMILIES.items() if re.match(cases, row["case"])))


def share_of_copy(row: Row) -> float | None:
    return None if is_compute_bound(row) else row["seconds"]["copy"] / row["seconds"]["ours"]


def speedup(row: Row) -> float | None:
    """Over the faster peer."""
    times = [row["seconds"][peer] for peer in PEERS if peer in row["seconds"]]
    return min(times) / row["seconds"]["ours"] if times else None


def mean_over_operators(rows: Iterable[Row], figure: Callable[[Row], float | None], form: str) -> str:
    """Each operator counts once, with the geometric mean of its cases."""
    figures = defaultdict(list)
    for row in rows:
        if (value := figure(row)) is not None:
            figures[row["case"].split()[0]].append(value)
    return form.format(geometric_mean(map(geometric_mean, figures.values()))) if figures else ""


def summary(family: str, rows: Sequence[Row]) -> tuple[str, ...]:
    f32, bf16 = ([row for row in rows if row["dtype"] == dtype] for dtype in ("F32", "BF16"))
    slowest = min(((ratio, row["case"], row["dtype"]) for row in rows if (ratio := speedup(row))), default=None)
    return (
        family,
        mean_over_operators(bf16, share_of_copy, "{:.0%}"),
        *(mean_over_operators(part, speedup, "{:.2f}x") for part in (f32, bf16)),
        "{:.2f}x, {} in {}".format(*slowest) if slowest else "",
    )


def machine(result: Result) -> str:
    return f"{result['hardware']}, beside PyTorch {result['torch']}"


def by_family(result: Result) -> dict[str, list[Row]]:
    families = defaultdict(list)
    for row in result["rows"]:
        families[family_of(row)].append(row)
    return families


def headline(name: str, result: Result) -> str:
    headings = ("Family", "BF16, of copy", "F32 vs peer", "BF16 vs peer", "Slowest case")
    summaries = table(headings, (summary(family, rows) for family, rows in by_family(result).items()))
    return f"{machine(result)} ([every case](performance/{name}.md)):\n\n{summaries}"


def subpage(name: str, result: Result) -> str:
    suite, device = name.split("-")
    parts = [
        f"# {TITLES[suite]} on {'the CPU' if device == 'cpu' else 'NVIDIA'}\n",
        f"{machine(result)}. [Performance](../performance.md#method) explains the\n"
        f"columns and the cases. `bench/report.py` generates this page from [{name}.json]({name}.json).\n",
    ]
    for family, rows in by_family(result).items():
        parts += [f"## {family}\n", table(HEADINGS, map(cells, rows))]
    if times := result.get("overheads"):
        overheads = ((call, f"{time:,.0f}" if time >= 100 else f"{time:.3g}") for call, time in times.items())
        parts += ["## Host times\n", table(("From C++", "us"), overheads)]
    return "\n".join(parts)


def load_results() -> dict[str, Result]:
    return {path.stem: json.loads(path.read_text()) for path in (DOCS / "performance").glob("*.json")}


def pages(results: dict[str, Result]) -> dict[Path, str]:
    """What each page should hold. The main one keeps its text outside the markers."""
    main_page = DOCS / "performance.md"
    text = re.sub(
        r"(?s)(<!-- (\w+-\w+) -->\n).*?(<!-- end -->)",
        lambda match: match[1] + headline(match[2], results[match[2]]) + match[3],
        main_page.read_text(),
    )
    return {main_page: text} | {DOCS / f"performance/{name}.md": subpage(name, r) for name, r in results.items()}


def draw_chart(results: Sequence[Result], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "infiniop", "font.size": 9})
    figure, panels = plt.subplots(1, len(results), figsize=(11, 7), sharey=True, squeeze=False, layout="constrained")
    contenders = {"ours": "InfiniOP", "compiled": "torch.compile", "eager": "PyTorch eager"}
    by_case = [{row["case"]: row for row in result["rows"] if row["dtype"] == "BF16"} for result in results]
    shown = [case for case in by_case[0] if "fill" not in case and re.search("16384x4096|32x2048x2048", case)]
    for panel, result, measured in zip(panels[0], results, by_case, strict=True):
        rows = [measured[case] for case in shown]
        for i, (key, label) in enumerate(contenders.items()):
            shares = [100 * r["seconds"]["copy"] / r["seconds"].get(key, float("inf")) for r in rows]
            panel.barh([y + 0.27 * (i - 1) for y in range(len(rows))], shares, 0.27, label=label)
        panel.set_yticks(range(len(rows)), [r["case"] for r in rows])
        panel.set(title=result["hardware"], xlabel="BF16, % of copy bandwidth", ylim=(len(rows) - 0.5, -0.5))
        panel.axvline(100, color="grey", linewidth=0.8)
    figure.legend(*panels[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    results = load_results()
    for path, text in pages(results).items():
        path.write_text(text)
    draw_chart([results["core-nvidia"], results["core-cpu"]], DOCS / "performance/chart.svg")


if __name__ == "__main__":
    main()

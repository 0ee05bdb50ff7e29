"""Makes the tables and the chart of docs/performance.md from the JSON in docs/performance/."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

DOCS = Path(__file__).resolve().parent.parent / "docs"
HEADINGS = ("Case", "Dtype", "Time", "Rate", "Of copy", "vs eager", "vs compiled")

Row = dict[str, Any]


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
    speedups = (f"{seconds[peer] / ours:.2f}x" if peer in seconds else "" for peer in ("eager", "compiled"))
    return row["case"], row["dtype"], time, rate, share, *speedups


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def families(rows: Sequence[Row]) -> str:
    """Each operator counts once in each dtype, with the geometric mean of its cases."""
    speedups: dict[str, dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        speedup = row["seconds"]["eager"] / row["seconds"]["ours"]
        speedups[row["family"]][row["case"].split()[0], row["dtype"]].append(speedup)

    def summary(family: str) -> tuple[str, ...]:
        means = {key: geometric_mean(values) for key, values in speedups[family].items()}
        by_dtype = (geometric_mean([mean for key, mean in means.items() if key[1] == d]) for d in ("F32", "BF16"))
        least, slowest = min((min(values), key) for key, values in speedups[family].items())
        return family, *(f"{mean:.2f}x" for mean in by_dtype), f"{least:.2f}x, {slowest[0]} in {slowest[1]}"

    return table(("Family", "F32 vs eager", "BF16 vs eager", "Slowest case"), map(summary, speedups))


def tables(result: dict[str, Any]) -> str:
    rows = result["rows"]
    shown = len(HEADINGS) - all("compiled" not in row["seconds"] for row in rows)
    parts = [f"{result['hardware']}, beside PyTorch {result['torch']}.\n"]
    if {"F32", "BF16"} <= {row["dtype"] for row in rows if "family" in row}:
        parts.append(families(rows))
    cases = table(HEADINGS[:shown], (cells(row)[:shown] for row in rows))
    parts.append(f"<details><summary>Every case</summary>\n\n{cases}\n</details>\n" if len(parts) > 1 else cases)
    if times := result.get("overheads"):
        overheads = ((name, f"{time:,.0f}" if time >= 100 else f"{time:.3g}") for name, time in times.items())
        parts.append(table(("Host time, from C++", "us"), overheads))
    return "\n".join(parts)


def draw_chart(results: Sequence[dict[str, Any]], path: Path) -> None:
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
    page = DOCS / "performance.md"
    text = page.read_text()
    results = {path.stem: json.loads(path.read_text()) for path in (DOCS / "performance").glob("*.json")}
    for name, result in results.items():
        text = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{tables(result)}\g<2>", text)
    page.write_text(text)
    draw_chart([results["core-nvidia"], results["core-cpu"]], DOCS / "performance/chart.svg")


if __name__ == "__main__":
    main()

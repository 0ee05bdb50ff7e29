#!/usr/bin/env python3
"""Lays out an elementwise operator that builds and passes its tests. Replace its formula, x / (1 + |x|)."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent

FORMULA = """// No guard, no includes: see elementwise/map/map.h.
struct {title} {{
    template <class V> V operator()(V x) const {{ return x / (V(1) + abs(x)); }}
}};
"""

TEST = """from support.formulas import FormulaTests


def reference(x):
    return x / (1 + x.abs())


class Test{title}(FormulaTests):
    name = "{title}"
    reference = reference
"""


def title_of(name: str) -> str:
    return name.title().replace("_", "")


def files_for(name: str) -> dict[str, str]:
    title = title_of(name)

    def like_relu(path: str) -> str:
        spellings = {
            "relu": name,
            "Relu": title,
            "RELU": name.upper(),
            "max(x, 0). NaN stays NaN.": "x / (1 + |x|)",
            "correctly rounded": "within 2 ulp, and 1 ulp in F16 and BF16",
        }
        return re.sub(
            "|".join(map(re.escape, spellings)), lambda found: spellings[found[0]], (REPOSITORY / path).read_text()
        )

    return {
        f"include/infiniop/ops/{name}.h": like_relu("include/infiniop/ops/relu.h"),
        f"src/infiniop/ops/{name}/operator.cc": like_relu("src/infiniop/ops/relu/operator.cc"),
        f"src/infiniop/ops/{name}/formula.h": FORMULA.format(title=title),
        f"test/infiniop/test_{name}.py": TEST.format(title=title),
    }


def is_taken(name: str) -> bool:
    """By an operator, or by a formula or a primitive of fused expressions, whose structs share one namespace."""
    folder = REPOSITORY / "src/infiniop/elementwise/formulas"
    names = re.findall(r"X\((\w+), ", (folder / "catalogue.h").read_text())
    for header in folder.rglob("*-device.h"):
        names += [
            header.name.removesuffix("-device.h"),
            *re.findall(r"(?m)^(?:struct |INFINI_PRIMITIVE\()(\w+)", header.read_text()),
        ]
    for header in (REPOSITORY / "include/infiniop/ops").rglob("*.h"):
        names += [header.stem, *re.findall(r"infiniop(?:Create)?(\w+?)(?:Descriptor)?\(", header.read_text())]
    return name.replace("_", "") in {other.replace("_", "").lower() for other in names}


def add_to_the_table_of_dtypes(title: str) -> None:
    page = REPOSITORY / "docs/dtypes.md"
    introduction, rule, rest = re.split(r"(\| --- .*\n)", page.read_text())
    rows = [row.split("|")[1:-1] for row in rest.splitlines()]
    first, *dtypes = next(row for row in rows if row[0].strip() == "Relu")
    rows.append([f" {title} ".ljust(len(first)), *dtypes])
    page.write_text(introduction + rule + "".join(f"|{'|'.join(row)}|\n" for row in sorted(rows)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", metavar="NAME", help="in lower case, such as soft_step")
    name = parser.parse_args().name
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        parser.error(f"{name} is not a name in lower case, such as soft_step")
    if is_taken(name):
        parser.error(f"there is already an operator, a formula or a primitive named {name}")

    files = files_for(name)
    for path, text in files.items():
        (REPOSITORY / path).parent.mkdir(exist_ok=True)
        (REPOSITORY / path).write_text(text)
        print(f"wrote {path}")
    umbrella = REPOSITORY / "include/infiniop.h"
    includes = re.findall(r'#include "infiniop/ops/.*\n', text := umbrella.read_text())
    umbrella.write_text(
        text.replace("".join(includes), "".join(sorted([*includes, f'#include "infiniop/ops/{name}.h"\n'])))
    )
    add_to_the_table_of_dtypes(title_of(name))
    if shutil.which("clang-format"):
        subprocess.run(["clang-format", "-i", *(path for path in files if not path.endswith(".py"))], cwd=REPOSITORY)
    print(f"Edit the formula, the header's comment and the test's reference; then run: make test ARGS={name}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

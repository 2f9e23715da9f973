import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).parents[2] / "tools/layers.py"


def test_names_each_include_against_the_direction_and_each_test_of_a_kind(tmp_path):
    files = {
        "docs/architecture.md": "## Layers\n| `graph/` |\n| `plan/` |\n| `flowshop/` |\n",
        "src/graph/up.hpp": '#pragma once\n#include "plan/plan.hpp"\n',
        "src/plan/down.cpp": '#include "graph/up.hpp"\n#include "plan/plan.hpp"\n',
        "src/flowshop/alone.cpp": '#include "graph/up.hpp"\n',
        "src/stray/new.cpp": "",
        "src/plan/plan.cpp": "Kind::march",
        "src/plan/cost.cpp": "Expression::Op::min\nkind == Kind::march\nop == graph::Op::scan",
        "apps/box/box.cpp": '#include <headrace/plan.hpp>\n#include "../../src/plan/plan.hpp"\n',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    run = subprocess.run([sys.executable, TOOL, tmp_path], capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr.splitlines() == [
        "src/flowshop/alone.cpp:1: src/flowshop/ may not use graph/",
        "src/graph/up.hpp:2: src/graph/ may not use plan/",
        "src/stray/ is not in the table of layers",
        "apps/box/box.cpp:2: apps/ may not use plan/",
        "src/plan/cost.cpp:2: names a kind; ask its kind or its stage instead",
        "src/plan/cost.cpp:3: names an operation; ask its kind or its stage instead",
    ]

"""The code blocks of docs/tutorial.md, in order, are the files of examples/tutorial."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def test_blocks_equal_files() -> None:
    blocks: dict[str, list[str]] = {}
    for language, name, code in BLOCK.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if language != "sh":
            blocks.setdefault(name, []).append(code)

    assert sorted(blocks) == ["CMakeLists.txt", "stages.hpp", "tutorial.cpp"]
    for name, parts in blocks.items():
        assert "\n".join(parts) == (ROOT / "examples/tutorial" / name).read_text("utf-8"), name

"""The time to a first answer, and of a sweep, beside the last release's. It needs the git history.

python -m benchmarks.against_release [digits | table | text | sweeps | mixing ...]
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks import data

RELEASE, REPEATS = "31e03da", 3
_PROBES = Path(__file__).with_name("probes.py")
_TEXTS = [
    f"My {thing} {fault}" for thing in ("card", "app") for fault in ("broke", "froze", "died")
]


def probed(source: Path, home: Path, *arguments: str) -> dict[str, float]:
    """A probe's figures, or else its whole time. The command keeps its kernels under `home`."""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    settings.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    settings |= {"PYTHONPATH": str(source), "XDG_CACHE_HOME": str(home)}
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-P", _PROBES, *arguments], cwd=home, env=settings
    )
    return json.loads(output.splitlines()[-1]) or {"Seconds": time.perf_counter() - start}


def compare(name: str, sources: dict[str, Path], homes: dict[str, Path]) -> pd.DataFrame:
    """Medians of runs that take turns, so that the machine's load affects both versions alike."""
    arguments = [name, str(data.path("tables/nobel.csv"))] if name == "table" else [name]
    if name == "text":
        arguments = ["command", "predict", "model.oneshot", "--text", "My card has stopped working"]
        texts = pd.DataFrame({"text": _TEXTS, "label": [text.split()[1] for text in _TEXTS]})
        for version, home in homes.items():
            texts.to_csv(home / "texts.csv", index=False)
            probed(sources[version], home, "command", "fit", "texts.csv", "-o", "model.oneshot")
            probed(sources[version], home, *arguments)
    runs = [
        probed(source, homes[version], *arguments) | {"version": version}
        for _ in range(REPEATS)
        for version, source in sources.items()
    ]
    table = pd.DataFrame(runs).groupby("version", sort=False).median().T.rename_axis(columns=name)
    return table.assign(ratio=table[RELEASE] / table["now"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        homes = {version: Path(folder, version) for version in (RELEASE, "now")}
        sources = {RELEASE: Path(folder, "release"), "now": data.CHECKOUT}
        for path in (*homes.values(), sources[RELEASE]):
            path.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=data.CHECKOUT)
        subprocess.run(["tar", "-x"], input=archive, cwd=sources[RELEASE], check=True)
        for source in sources.values():
            compileall.compile_dir(source / "oneshot_jax", quiet=1)
        for name in sys.argv[1:] or ("digits", "table", "text", "sweeps", "mixing"):
            print(compare(name, sources, homes).round(2), flush=True)


if __name__ == "__main__":
    main()

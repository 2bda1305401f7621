"""Maps one point in a process of its own, so that a crash costs only that point."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from cgra_map.api import map_kernel
from cgra_map.dfg.errors import CgraError
lazy from cgra_map.mapper.reasons import CutShortError


def run_point(
    file_name: str,
    content: bytes,
    inputs: bytes | None,
    mapper: bytes | None,
    description: str,
    options: dict[str, Any],
) -> dict[str, Any]:
    """The report; or `error`, with `is_final` where trying again would change nothing."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel").mkdir()
        Path(folder, "kernel", file_name).write_bytes(content)
        Path(folder, "array.yaml").write_text(description)
        if inputs:
            Path(folder, "inputs.npz").write_bytes(inputs)
        if mapper:
            Path(folder, "mapper").mkdir()
            Path(folder, options["mapper"].rpartition(":")[0]).write_bytes(mapper)
        request = json.dumps({"path": f"kernel/{file_name}", "inputs": inputs and "inputs.npz"} | options)
        done = subprocess.run(
            [sys.executable, "-m", __name__], input=request, capture_output=True, text=True, cwd=folder
        )
    if done.returncode:
        return {
            "error": f"the mapper stopped: {(done.stderr.strip().splitlines() or [f'status {done.returncode}'])[-1]}"
        }
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def _serve() -> dict[str, Any]:
    try:
        report = map_kernel(arch="array.yaml", **json.load(sys.stdin)).report
    except CgraError as error:
        return {"error": str(error), "is_final": not isinstance(error, CutShortError)}
    return report | {"is_final": report["stopped_by"] != "interrupt"}


if __name__ == "__main__":
    print(json.dumps(_serve()))

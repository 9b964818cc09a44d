"""The fuzzer's seeds, and the inputs that once showed a fault."""

import os
import subprocess
from pathlib import Path

import pytest
from command import BINARY
from seeds import READERS, write_seeds


@pytest.mark.parametrize("reader", READERS)
def test_no_input_crashes_its_reader(tmp_path, reader):
    write_seeds(reader, tmp_path)
    inputs = [*tmp_path.iterdir(), *Path(__file__).parent.glob(f"inputs/{reader}/*")]
    result = subprocess.run(
        [Path(BINARY).with_name("mpnet_fuzz"), *inputs],
        env=os.environ | {"MPNET_FUZZ": reader},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == 0, result.stderr[-5000:]
    assert result.stderr.count("running ") == len(inputs)

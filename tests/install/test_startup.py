import os
import subprocess
import sys


def test_tensorflow_starts_silently_and_gives_standard_error_back():
    code = "import seq2seq, sys, tensorflow as tf; tf.eye(2) @ tf.eye(2); sys.exit('ours')"
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=clean | {"TF_ENABLE_ONEDNN_OPTS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.stderr == "ours\n"

import os
import subprocess
import sys

OUTER = (
    "from bench import inner\nfrom tracker.compiling import compiled\n\n@compiled\ndef f():\n    return inner.GAIN\n"
)
CALL = "from bench.outer import f; print(f(), sum(f.stats.cache_hits.values()))"


def test_an_edit_in_another_file_takes_effect_at_once_and_nothing_else_recompiles(tmp_path):
    (package := tmp_path / "bench").mkdir()
    (package / "outer.py").write_text(OUTER)
    said = []
    for gain in (1, 1, 2):
        (package / "inner.py").write_text(f"GAIN = {gain}")
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        said += subprocess.check_output([sys.executable, "-c", CALL], cwd=tmp_path, env=environment).splitlines()
    assert said == [b"1 0", b"1 1", b"2 0"]

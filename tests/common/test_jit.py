import subprocess
import sys


def test_a_kernel_is_cached_until_its_callee_in_another_file_changes(tmp_path):
    head = "from obliq.common.jit import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    )

    def run(value=None):
        if value:
            (tmp_path / "inner.py").write_text(f"{head}@kernel\ndef inner():\n    return {value}\n")
        code = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)

    assert [run(1), run(), run(2)] == ["1 0\n", "1 1\n", "2 0\n"]

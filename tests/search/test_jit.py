import numba
import pytest
from numba.core.registry import cpu_target

from labkin.search import jit


def add_one(value):
    return value + 1


def compiled():
    function = jit.kernel((numba.intp,))(add_one)
    jit.warm()
    assert function(1) == 2
    return function


@pytest.fixture(autouse=True)
def only_this_kernel(monkeypatch, tmp_path):
    monkeypatch.setattr(jit, "_pending", [])
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))


def test_a_kernel_is_cached_until_any_source_changes(tmp_path, monkeypatch):
    callee = tmp_path / "callee.py"
    monkeypatch.setattr(jit, "_sources", lambda: [callee])
    callee.write_text("one")
    assert not compiled().stats.cache_hits
    assert compiled().stats.cache_hits
    callee.write_text("two")
    assert not compiled().stats.cache_hits
    assert len(list((tmp_path / "cache" / "labkin").iterdir())) == 2


def test_each_processor_has_its_own_folder(monkeypatch):
    own, codegen = jit._cache_folder(), cpu_target.target_context.codegen()
    monkeypatch.setattr(codegen, "magic_tuple", lambda: ("x86_64", "another", "+avx2"))
    assert jit._cache_folder() != own


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "cache").touch()
    assert compiled().stats.cache_path is None


def test_the_cache_key_covers_every_module_with_compiled_code():
    sources = jit._sources()
    for path in sources[0].parent.glob("*.py"):
        if any(mark in path.read_text() for mark in ("@kernel", "@inner", "intrinsic")):
            assert path in sources

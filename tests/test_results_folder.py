import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fusion_sim.core.errors import InputError
from fusion_sim.storage.files import write_whole
from fusion_sim.storage.results_folder import open_results

NAMES = ["a.csv", "b.csv", "c.csv", "same.csv"]
OLD = {"a.csv": b"old a", "b.csv": b"old b", "same.csv": b"same"}
NEW = {"same.csv": b"same", "a.csv": b"new a", "c.csv": b"new c"}
RENAMES = 11  # four to stage NEW and its manifest, three to move OLD out, and four to move in
KILLED_AT_A_RENAME = f"""
import itertools, os, pathlib, sys
from fusion_sim.storage.results_folder import open_results

renames, rename = itertools.count(), os.replace
os.replace = lambda *paths: os._exit(9) if next(renames) == int(sys.argv[2]) else rename(*paths)
with open_results(pathlib.Path(sys.argv[1]), {NAMES}) as folder:
    folder.write((name, [content]) for name, content in {NEW}.items())
"""


def write(path, files, names=NAMES):
    with open_results(path, names) as folder:
        folder.write((name, [content]) for name, content in files.items())


def held(path):
    return {each.name: each.read_bytes() for each in path.iterdir() if each.name[0] != "."}


def test_a_result_takes_the_place_of_the_last_and_of_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    write(tmp_path, OLD)
    write(tmp_path, {"other.md": b"of another command"}, ["other.md"])
    write(tmp_path, NEW)
    write(tmp_path, {"other.md": b"again"}, ["other.md"])
    assert held(tmp_path) == NEW | {"notes.txt": b"mine", "other.md": b"again"}
    assert [each.name for each in tmp_path.glob(".*")] == [".fusion-sim.json"]


@pytest.mark.parametrize("name", ["a.csv", "b.csv", "c.csv"], ids=["replaced", "removed", "added"])
def test_a_file_that_the_user_changes_even_during_the_work_is_kept(tmp_path, name):
    write(tmp_path, OLD)
    with open_results(tmp_path, NAMES) as folder:
        (tmp_path / name).write_bytes(b"mine")
        with pytest.raises(InputError, match=name):
            folder.write((name, [content]) for name, content in NEW.items())
    assert held(tmp_path) == OLD | {name: b"mine"}


def test_a_folder_with_the_name_of_a_result_is_kept(tmp_path):
    (tmp_path / "a.csv").mkdir()
    with pytest.raises(InputError, match=r"a\.csv"):
        write(tmp_path, NEW, names=[])
    assert (tmp_path / "a.csv").is_dir()


@pytest.mark.parametrize("failing", range(RENAMES))
def test_a_failure_at_any_step_leaves_the_old_result(tmp_path, monkeypatch, failing):
    write(tmp_path, OLD)
    renames, rename = iter(range(99)), os.replace

    def unreliable(source, target):
        if next(renames) == failing:
            raise OSError(errno.ENOSPC, "No space left on device", str(source))
        rename(source, target)

    monkeypatch.setattr(os, "replace", unreliable)
    with pytest.raises(OSError, match="No space") as caught:
        write(tmp_path, NEW)
    assert held(tmp_path) == OLD and Path(caught.value.filename).parent == tmp_path
    write(tmp_path, NEW)
    assert held(tmp_path) == NEW


@pytest.mark.parametrize("at", [2, 5, 9])
def test_a_kill_mixes_no_results_and_leaves_no_lock(tmp_path, at):
    write(tmp_path, OLD)
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, tmp_path, str(at)])
    left = held(tmp_path).items()
    assert killed.returncode == 9 and (left <= OLD.items() or left <= NEW.items())
    with open_results(tmp_path, NAMES) as folder:
        assert held(tmp_path) == OLD and len(folder.earlier_results()) == 3


def test_a_failed_replace_names_its_target(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(OSError) as caught:
        write_whole(tmp_path / "taken", [b"text"])
    assert caught.value.filename == str(tmp_path / "taken")
    assert ".partial" not in str(caught.value)

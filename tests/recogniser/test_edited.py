"""No edit of a recogniser's file gives a traceback: it is refused, or it works."""

import io
import json
import warnings
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from fusion_sim import InputError, calibrate, load_recogniser, recognise
from fusion_sim.live.stream import StreamFollower

VALUES = [
    None,
    -1,
    0,
    3,
    1e-9,
    1e300,
    10**30,
    True,
    "",
    "x",
    [],
    [1],
    {"map": {}},
    {"float": "nan"},
]


def places(value):
    """Every list or map in some JSON, with each of its keys."""
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


def edited(members, rng):
    """The members with one value or one array changed, and which."""
    members = dict(members)
    if rng.random() < 0.25:
        name = rng.choice([name for name in members if name.endswith(".npy")])
        array = np.atleast_1d(np.load(io.BytesIO(members[name])))
        edits = [
            array[:-1],
            array[..., :1],
            array[None],
            array + np.nan,
            array * 0,
            -array * 1,
            array + 99,
        ]
        np.save(buffer := io.BytesIO(), edits[way := rng.integers(len(edits))])
        return members | {name: buffer.getvalue()}, f"{name}, way {way}"
    index = json.loads(members["recogniser.json"])
    found = list(places(index))
    holder, key = found[rng.integers(len(found))]
    what = f"{key}: {holder[key]!r:.60}"
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = VALUES[rng.integers(len(VALUES))]
        what += f" -> {holder[key]!r}"
    return members | {"recogniser.json": json.dumps(index)}, what


def outcome(members, new, path):
    with ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    try:
        with warnings.catch_warnings(action="ignore"):
            live = load_recogniser(path)
            result, follower = recognise(live, new), StreamFollower(live)
            answers = [each for row in new[:12].to_dict("records") for each in follower.take(row)]
    except InputError:
        return "refused"
    json.dumps(answers, allow_nan=False)
    assert all(np.isfinite(each.probability).all() for each in result.timelines)
    return "works"


def without_checksum(members):
    """As the first release's files are, so that all else has to notice an edit."""
    index = json.loads(members["recogniser.json"])
    del index["sha256"]
    return members | {"recogniser.json": json.dumps(index)}


def members_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def members(recorded, tmp_path_factory):
    live = calibrate(recorded(ear={"window": 1, "node": "pooled_knn"}, period=1), jobs=1)
    return members_of(live.save(tmp_path_factory.mktemp("trained") / "sea.fsim"))


@pytest.mark.parametrize("seed", range(4))
def test_an_edited_file_is_refused_or_works(members, new, seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "edited.fsim"
    unchecked = without_checksum(members)
    assert outcome(unchecked, new, path) == "works"
    assert "refused" in {outcome(edited(unchecked, rng)[0], new, path) for _ in range(20)}


@pytest.mark.parametrize(("key", "value"), [("names", [0]), ("persistence", -1)])
def test_what_only_a_stream_or_a_recording_would_meet_is_refused(key, value, tmp_path):
    members = members_of(Path(__file__).parent / "format_1" / "recorded.fsim")
    index = json.loads(members["recogniser.json"])
    for holder in [holder for holder, own in places(index) if own == key]:
        holder[key] = value * len(holder[key]) if key == "names" else value
    with ZipFile(tmp_path / "e.fsim", "w") as archive:
        for name, data in (members | {"recogniser.json": json.dumps(index)}).items():
            archive.writestr(name, data)
    with pytest.raises(InputError, match="is damaged"):
        load_recogniser(tmp_path / "e.fsim")


def test_a_changed_number_is_noticed(members, new, tmp_path):
    index = members["recogniser.json"].replace(b'"period": 1.0', b'"period": 2.0')
    assert outcome(members | {"recogniser.json": index}, new, tmp_path / "e.fsim") == "refused"


def test_negative_labels_are_refused_before_compiled_code_counts_by_them(members, new, tmp_path):
    index = json.loads(members["recogniser.json"])
    for name in [holder[key]["array"] for holder, key in places(index) if key == "labels"]:
        np.save(buffer := io.BytesIO(), -np.load(io.BytesIO(members[name])))
        changed = without_checksum(members) | {name: buffer.getvalue()}
        assert outcome(changed, new, tmp_path / "e.fsim") == "refused"


def test_a_kernel_with_too_few_classes_is_refused_before_compiled_code_runs(members, tmp_path):
    index = json.loads(members["recogniser.json"])
    name = next(holder[key]["array"] for holder, key in places(index) if key == "gamma")
    np.save(buffer := io.BytesIO(), np.load(io.BytesIO(members[name]))[:1])
    with ZipFile(tmp_path / "e.fsim", "w") as archive:
        for each, data in (without_checksum(members) | {name: buffer.getvalue()}).items():
            archive.writestr(each, data)
    with pytest.raises(InputError, match="one gamma for each class"):
        load_recogniser(tmp_path / "e.fsim")

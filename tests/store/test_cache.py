import json
import threading
from dataclasses import dataclass, field, replace

import pytest

from samemodel.errors import UserError
from samemodel.store.cache import MANIFEST, Cache
from samemodel.store.folders import folder_digest
from samemodel.store.spec import Spec, ancestry, from_json, to_json


@dataclass(frozen=True, kw_only=True)
class Note(Spec):
    stage = "note"

    text: str
    earlier: tuple["Note", ...] = ()
    remark: str = field(default="", compare=False)


NOTE = Note(text="a")


def writes(content):
    return lambda out: (out / "data.parquet").write_text(content)


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


def test_a_key_follows_the_fields_the_inputs_and_the_version_but_not_remarks(monkeypatch):
    child = Note(text="b", earlier=(NOTE,))
    assert child.key != replace(child, earlier=(Note(text="c"),)).key
    assert child.key == replace(child, remark="x", earlier=(replace(NOTE, remark="y"),)).key
    before = NOTE.key
    monkeypatch.setattr(Note, "version", 2)
    assert Note(text="a").key != before


def test_a_field_at_its_default_is_not_in_the_key():
    assert NOTE.identity() == {"type": "Note", "text": "a", "version": 1}


def test_a_spec_survives_its_job_file():
    spec = Note(text="b", earlier=(NOTE, NOTE), remark="kept")
    again = from_json(json.loads(json.dumps(to_json(spec))))
    assert (again, again.remark, again.key) == (spec, "kept", spec.key)


def test_a_finished_artifact_hides_its_ancestors():
    middle = Note(text="b", earlier=(NOTE,))
    last = Note(text="c", earlier=(middle, middle))
    assert ancestry([last]) == [NOTE, middle, last]
    assert ancestry([last], skip=lambda spec: spec == middle) == [last]


def test_the_first_writer_wins(cache):
    cache.build(NOTE, writes("first"))
    cache.build(NOTE, writes("second"))
    assert (cache.open(NOTE) / "data.parquet").read_text() == "first"


def test_the_first_writer_wins_where_locks_do_not_reach(cache, tmp_path):
    other = Cache(tmp_path / "other")

    def overtaken(out):
        writes("slow")(out)
        other.build(NOTE, writes("fast"))
        other.folder(NOTE).rename(cache.folder(NOTE))

    cache.build(NOTE, overtaken)
    assert (cache.open(NOTE) / "data.parquet").read_text() == "fast"


def test_jobs_that_start_together_do_the_work_once(cache):
    calls = []

    def write(out):
        calls.append(out)
        writes("x")(out)

    threads = [threading.Thread(target=cache.build, args=(NOTE, write)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(calls) == 1


def test_a_job_that_fails_leaves_nothing(cache):
    def fail(out):
        writes("half")(out)
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        cache.build(NOTE, fail)
    assert not cache.has(NOTE)
    assert not list(cache.root.rglob("*.parquet"))


@pytest.mark.parametrize("name", ["data.parquet", MANIFEST])
@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), lambda path: path.unlink()])
def test_an_artifact_with_a_cut_or_missing_file_is_built_again(cache, name, damage):
    cache.build(NOTE, writes("whole"))
    damage(cache.folder(NOTE) / name)
    assert not cache.has(NOTE)
    cache.build(NOTE, writes("again"))
    assert (cache.open(NOTE) / "data.parquet").read_text() == "again"


def test_a_table_that_changed_in_place_is_never_read(cache):
    cache.build(NOTE, writes("whole"))
    (cache.folder(NOTE) / "data.parquet").write_text("wh0le")
    with pytest.raises(UserError, match="damaged"):
        cache.open(NOTE)
    assert not cache.has(NOTE)


def test_an_artifact_of_a_later_format_is_refused_and_kept(cache):
    cache.build(NOTE, writes("whole"))
    (cache.folder(NOTE) / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(UserError, match="newer samemodel"):
        cache.build(NOTE, writes("again"))
    assert (cache.folder(NOTE) / "data.parquet").read_text() == "whole"


def test_a_folder_is_known_by_its_content(cache, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    for folder in (one, two):
        folder.mkdir()
        (folder / "weights").write_text("123")
    assert folder_digest(one, cache) == folder_digest(two, cache)
    (two / "weights").write_text("1234")
    assert folder_digest(one, cache) != folder_digest(two, cache)

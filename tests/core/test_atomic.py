import pytest

from brainlike.core.atomic import replacing_file, replacing_in


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("*")}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyError), replacing_file(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyError
    assert contents(tmp_path) == {"a": "old"}


def test_a_folder_changes_only_at_the_end_and_keeps_other_files(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "mine").write_text("kept")
    with replacing_in(tmp_path) as draft:
        (draft / "a").write_text("new")
        assert (tmp_path / "a").read_text() == "old"
    assert contents(tmp_path) == {"a": "new", "mine": "kept"}

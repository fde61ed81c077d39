import pytest

from brainlike.core.errors import InputError
from brainlike.core.file_patterns import FilePattern


def test_a_star_stands_for_the_date_of_one_file(tmp_path):
    for name in ("1_task_2026-03-01.csv", "11_task_[2]_14h.csv", "2_task_a.csv", "2_task_b.csv"):
        (tmp_path / name).touch()
    pattern = FilePattern(tmp_path, "{subject}_*.csv")
    assert [one["subject"] for one in pattern.matches()] == ["1", "2", "2", "11"]
    assert pattern.filled({"subject": "1"}) == tmp_path / "1_task_2026-03-01.csv"
    assert pattern.filled({"subject": "11"}) == tmp_path / "11_task_[2]_14h.csv"
    assert not pattern.filled({"subject": "3"}).exists()
    with pytest.raises(InputError, match="2_task_a.csv.*2_task_b.csv"):
        pattern.filled({"subject": "2"})
    with pytest.raises(InputError, match="some text between"):
        FilePattern(tmp_path, "{subject}*.csv")

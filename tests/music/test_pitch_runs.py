import numpy as np

from humdex.music.pitch_runs import pitch_runs

TUNE = np.array([60, 62, 64, 65, 67, 69, 71, 72])


def test_runs_survive_another_key_and_repeated_notes():
    plain, varied = pitch_runs(TUNE), pitch_runs(np.repeat(TUNE + 5, 2))
    assert plain.code.tolist() == varied.code.tolist() and len(set(plain.code)) == 2
    assert (varied.from_note.tolist(), varied.to_note.tolist()) == ([1, 3], [12, 14])


def test_five_changes_make_no_run():
    assert [len(values) for values in pitch_runs(TUNE[:6])] == [0, 0, 0]

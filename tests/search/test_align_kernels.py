"""Each kernel of `align` against a slow and obvious version of itself."""

import numpy as np
import pytest

from humdex.indexer.windows.align.phrasing import sung_line
from humdex.music.arrays import read_only
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import PitchTrack
from humdex.music.sliding_median import sliding_median
from humdex.search.methods.align import note_cost
from humdex.search.methods.align.aligner import TERMS, Aligner
from humdex.search.methods.align.bands import Bands
from humdex.search.methods.align.confidence import perfect_cost, probabilities
from humdex.search.methods.align.contour import contour_of
from humdex.search.methods.align.segments import segments_of
from humdex.search.methods.align.sung_notes import SungNotes, seconds_between
from humdex.search.methods.align.versions import agreement_on, shared_figures, tunes_of
from humdex.search.methods.align.weights import Weights
from humdex.search.methods.align.wholes import wholes_of

f32 = np.float32


@pytest.mark.parametrize(("count", "reach"), [(40, 2), (40, 7), (60, 50), (9, 8)])
def test_sliding_median(count, reach):
    values = np.random.default_rng(count).integers(0, 9, count).astype(f32)
    padded = np.pad(values, reach, "reflect")
    assert sliding_median(values, reach).tolist() == [np.median(padded[i : i + 2 * reach + 1]) for i in range(count)]


@pytest.mark.parametrize("count", [1, 2, 3, 20])
def test_sliding_median_reads_only_its_values_when_they_are_fewer_than_its_reach(count):
    values = np.arange(count, dtype=f32)
    assert set(sliding_median.py_func(values, 50)) <= set(values)


def plain_alignment_cost(hum, prices, weight, drift, songs, first, end, stretch):
    """The recurrence of the aligner, one passage and one path at a time."""
    seconds = np.diff(songs.edge_seconds) * stretch
    fresh = note_cost.Singer(note_cost.NO_KEY, f32(0), f32(0))
    best = {(0, n): (weight["start_in_phrase"] * (1 - songs.phrasing[n - 1]), fresh) for n in range(first, end)}

    def offer(state, cost, singer):
        if state not in best or cost < best[state][0]:
            best[state] = cost, singer

    last_cut = len(hum.cut_frames) - 1
    for cut in range(last_cut):
        for n in range(first, end if cut else first):
            cost, singer = best[cut, n]
            offer((cut, n + 1), cost + weight["skipped_note"] + weight["skipped_seconds"] * seconds[n], singer)
        for n in (n for n in range(first, end + 1) if (cut, n) in best):
            cost, singer = best[cut, n]
            extra = weight["extra_sound"] + weight["extra_seconds"] * np.diff(hum.sounded_seconds)[cut]
            offer((cut + 1, n), cost + extra, singer)
            for pieces in range(1, hum.most_pieces[cut] + 1 if n < end else 0):
                leap = songs.semitones[n] - songs.semitones[n - 1]
                strictness = f32(1 / (1 + drift.leap_slack * abs(leap)))
                note = note_cost.Written(
                    songs.semitones[n], leap, f32(np.log(seconds[n])), songs.phrasing[n], strictness
                )
                terms, after = note_cost.sing.py_func(note_cost.heard.py_func(hum, drift, cut, pieces), note, singer)
                paid = sum(weight[name] * term for name, term in zip(note_cost.NOTE_TERMS, terms, strict=True))
                offer((cut + pieces, n + 1), cost + prices[cut, pieces - 1] + paid, after)
    return min(cost for (cut, _), (cost, _) in best.items() if cut == last_cut)


@pytest.fixture(scope="module")
def alignment(tunes):
    """A wobbly hum, and the openings of more tunes than one batch holds, the hummed one first."""
    rng = np.random.default_rng(0)
    melodies = [
        tunes["ode-to-joy"].melody[:14],
        *(tune.melody[: rng.integers(5, 14)] for tune in list(tunes.values())[:19]),
    ]
    table, weights = MelodyTable.of_songs([[melody] for melody in melodies]), Weights.load()
    clean = PitchTrack.of_melody(melodies[0][2:11]).semitones
    hum = segments_of(contour_of(PitchTrack((clean + rng.normal(3, 0.2, len(clean))).astype(f32) * (clean > 0), 100)))
    songs, vector = sung_line(table), np.array([weights.path[term] for term in TERMS], f32)
    aligner = Aligner(SungNotes.of(table), vector, note_cost.Drift(**weights.drift))
    first, end = table.first_note[:-1].astype(np.int64), table.first_note[1:].astype(np.int64)
    most = np.repeat((end - first)[:, None], len(hum.cut_frames), axis=1).astype(np.int16)
    bands = Bands(first, end, rng.uniform(0.8, 1.2, len(table)), np.zeros_like(most), most)
    return hum, songs, weights, vector, aligner, bands


def test_the_aligner_follows_its_recurrence_in_every_lane(alignment):
    hum, songs, weights, _, aligner, bands = alignment
    drift = note_cost.Drift(**weights.drift)
    expected = [
        plain_alignment_cost(hum, aligner.prices(hum), weights.path, drift, songs, *passage)
        for passage in zip(bands.first_note, bands.end_note, bands.stretch, strict=True)
    ]
    assert aligner.paths(hum, bands, retrace=False).cost == pytest.approx(expected, abs=0.03)


def test_a_retraced_path_sings_the_hummed_notes_and_its_terms_add_up_to_its_cost(alignment):
    hum, _, _, vector, aligner, bands = alignment
    paths = aligner.paths(hum, bands, retrace=True)
    assert paths.terms @ vector == pytest.approx(paths.cost, abs=0.01)
    assert paths.note[0][paths.note[0] >= 0].tolist() == list(range(2, 11))
    assert perfect_cost(hum, aligner.prices(hum)) < paths.cost[0] == paths.cost.min()


def test_a_passage_as_a_whole_has_the_key_and_pace_of_straight_lines_through_its_notes(alignment):
    hum, line, _, _, aligner, bands = alignment
    paths, seconds = aligner.paths(hum, bands, retrace=True), line.edge_seconds.astype(f32)
    clip_seconds = np.arange(hum.cut_frames[-1], dtype=f32) / 25
    songs = SungNotes(np.rint(line.edge_seconds * 1024).astype(np.int32), line.semitones, np.zeros(0, np.uint8))
    wholes = wholes_of(hum, clip_seconds, paths, songs, read_only(seconds), read_only(2 * seconds))
    for p, note in enumerate(paths.note):
        heard, written = clip_seconds[hum.cut_frames[note >= 0]], seconds[note[note >= 0]]
        pace, start = np.polyfit(written, heard, 1)
        late = abs(heard - start - pace * written).mean()
        assert wholes.stretch[p] == pytest.approx(pace / 2, rel=0.01)
        assert wholes.hummed_bpm[p] == pytest.approx(120 * np.polyfit(heard, written, 1)[0], rel=0.01)
        assert wholes.off_the_beat[p] == pytest.approx(np.log1p(late / 0.02), abs=0.02)
    assert wholes.key_shift[0] == pytest.approx(3, abs=0.1)
    assert wholes.out_of_tune[0] < 0.3 < 1.5 < wholes.off_one_note[0]


def test_paths_agree_for_as_long_as_they_hold_the_same_pitch_in_their_own_keys():
    semitones, sounded_seconds = f32([60, 62, 64, 65, 67, 70]), f32([0, 1, 2, 3, 10])
    note = np.int32([[0, -1, 1, 2, -1], [-1, 3, 4, 5, -1]])
    agreement, first, last = agreement_on(sounded_seconds, read_only(semitones), note, np.array([0.1, -5.0]))
    assert agreement == pytest.approx(np.array([[1, 0.3], [0.3, 1]]))
    assert (first.tolist(), last.tolist()) == ([0, 3], [2, 5])


def test_a_version_of_a_version_holds_the_same_tune():
    agreement = np.array([[1, 0.9, 0.2, 0.2], [0.9, 1, 0.9, 0.2], [0.2, 0.9, 1, 0.2], [0.2, 0.2, 0.2, 1]])
    assert tunes_of(agreement, np.full((4, 4), 0.5), np.array([3.0, 2, 1, 0])).tolist() == [2, 2, 2, 3]


def test_a_contour_drops_blips_and_coughs_and_shortens_gaps():
    pitches, frames = [70, 0, 60, 0, 75, 0, 62, 0, 70], [10, 40, 30, 15, 2, 15, 30, 40, 10]
    contour = contour_of(PitchTrack(np.repeat(f32(pitches), frames), 50))
    assert contour.semitones.tolist() == [60] * 52 + [62] * 30
    assert contour.voiced.tolist() == [True] * 30 + [False] * 22 + [True] * 30
    assert 50 * contour.clip_seconds == pytest.approx(np.r_[50:102, 112:142])


def test_copies_of_a_tune_share_its_probability_and_count_once():
    log_odds = np.log([6.0, 5.0, 3.0])
    assert probabilities(log_odds, np.array([0, 0, 2])) == pytest.approx([0.6, 0.6, 0.3])


def test_shared_figures_leave_out_the_passage_and_ignore_key_octave_and_repeated_notes():
    rng = np.random.default_rng(0)
    tune, other = (60 + np.cumsum(rng.choice([-4, -3, -2, -1, 1, 2, 3, 4], 60)) for _ in range(2))
    version, quoting = np.repeat(tune + 5, 2) + 12 * (np.arange(120) > 70), np.append(tune[:20], other)
    melodies = [tune, version, quoting]
    first_note = np.cumsum([0, *map(len, melodies)], dtype=np.int32)
    first = first_note[:-1].astype(np.int64)
    last = first + np.array([19, 39, 19])
    shares = shared_figures(np.concatenate(melodies, dtype=f32), first_note, np.arange(3), first, last)
    assert shares[0, 1] == shares[1, 0] == shares[0, 0] > 0.8
    assert max(shares[0, 2], shares[2, 0]) < 0.05


def test_the_clock_of_a_huge_collection_may_wrap_around():
    ticks = (2**31 + 512 * np.arange(-2, 3)).astype(np.int32)
    songs = SungNotes(ticks, np.zeros(4, f32), np.zeros(4, np.uint8))
    assert songs.seconds(np.array([0, 4]), np.array([4, 1])).tolist() == [2, -1.5]
    assert (seconds_between(songs, 0, 4), seconds_between(songs, 4, 1)) == (2, -1.5)

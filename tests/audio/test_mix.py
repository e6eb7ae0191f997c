import shutil
import subprocess

import numpy as np
import pytest

from bench.humming.leaking_clicks import MICROPHONE_RATE_HZ, in_a_room, through_a_headset
from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.mix import melody_network
from humdex.audio.mix.contour import CONTOUR_FRAME
from humdex.audio.mix.salience import salience_of
from humdex.audio.mix.transcription import lead_of, transcribe
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.client.metronome import Beats, Metronome
from humdex.demo.generated_hum import generate_hum, wav_bytes
from humdex.music.pitch_track import Backing, PitchTrack
from tests.mixes import in_harmony, lead, over_bass, sung_with_band


def share_heard(written, heard, seconds):
    """Of the written tune's frames, in any octave."""
    truth, line = (PitchTrack.of_melody(melody).semitones[: 100 * seconds] for melody in (written, heard))
    line = np.pad(line, (0, len(truth)))[: len(truth)]
    return np.mean(((line > 0) & ((line - truth) % 12 == 0))[truth > 0])


@pytest.mark.parametrize("arranged", [lead, over_bass])
@pytest.mark.parametrize("name", ["ode-to-joy", "greensleeves"])
def test_the_tune_is_heard_above_its_backing(tunes, name, arranged):
    melody = tunes[name].melody
    (heard,) = transcribe([arranged(melody, 12)]).melodies
    assert share_heard(melody, heard, 12) > 0.85


@pytest.mark.parametrize("name", ["ode-to-joy", "greensleeves"])
def test_the_top_voice_of_a_chord_is_among_the_likeliest_pitches(tunes, name):
    """A lower voice's overtone may outdo it, which is why a mix is not searched by one line alone."""
    melody = tunes[name].melody
    truth = PitchTrack.of_melody(melody, melody_network.FRAMES_PER_SECOND).semitones[:300]
    apart = salience_of([in_harmony(melody)]).semitones[:300, :3] - truth[:, None]
    assert (abs((apart + 6) % 12 - 6) < 0.5).any(axis=1)[truth > 0].mean() > 0.9


def test_repeated_notes_stay_apart(tunes):
    melody = tunes["ode-to-joy"].melody[:13]
    (heard,) = transcribe([lead(melody, 12)]).melodies
    assert heard.semitones.tolist() == melody.semitones.tolist()
    assert heard.onset_seconds == pytest.approx(melody.onset_seconds, abs=0.07)


def test_tuning_and_gain_change_no_interval(tunes):
    melody = tunes["greensleeves"].melody[:12]
    sharp = type(melody)(melody.semitones + 0.45, *list(vars(melody).values())[1:])
    (heard,) = transcribe([lead(sharp, 12) / 1000]).melodies
    assert np.diff(heard.semitones).tolist() == np.diff(melody.semitones).tolist()


def test_the_line_does_not_fall_to_the_band_while_the_voice_rests(tunes):
    heard = transcribe([sung_with_band(tunes["ode-to-joy"].melody, 10, silent_seconds=6)])
    (notes,), frames = heard.melodies, np.frombuffer(heard.contour, CONTOUR_FRAME)["frame"]
    assert notes.duration_seconds[notes.onset_seconds > 5.9].sum() > 7
    assert not (notes.semitones[notes.onset_seconds > 5.9] < 45).any()
    assert np.all(np.diff(frames.astype(int)) > 0)


def test_how_long_audio_is_cut_makes_no_difference(tunes):
    samples = np.tile(over_bass(tunes["ode-to-joy"].melody, 10), 9)
    cuts = np.sort(np.random.default_rng(0).integers(len(samples), size=30))
    whole, in_pieces = salience_of([samples]), salience_of(np.split(samples, cuts))
    assert len(whole.rest) == 90 * melody_network.FRAMES_PER_SECOND + 1
    assert all(np.array_equal(own, other) for own, other in zip(whole, in_pieces, strict=True))
    # Each repeat is heard alike, wherever the stretches meet.
    repeats = whole.semitones[250:2000, 0].reshape(7, -1)
    assert (abs(repeats - repeats[0]) < 0.3).mean(axis=1).min() > 0.98


@pytest.mark.parametrize("samples", [0, 1, 479, 480, 5 * SAMPLE_RATE_HZ])
@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_hiss_have_no_tune(samples, level):
    heard = transcribe([np.random.default_rng(0).normal(0, level, samples).astype(np.float32)])
    assert (heard.melodies, heard.problem) == ([], "no tune can be heard in it")


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
@pytest.mark.parametrize("voice", ["en", "en+f3"])
def test_speech_is_no_song(voice):
    words = (
        "Good evening. The harbour was closed again this morning, and the ferries will not sail before Thursday. " * 2
    )
    spoken = subprocess.run(["espeak-ng", "--stdout", "-v", voice, words], capture_output=True, check=True).stdout
    assert (
        transcribe([decode_file(spoken, ClipLimits()), np.zeros(10 * SAMPLE_RATE_HZ, np.float32)]).problem
        == "it is speech, not music"
    )


@pytest.mark.parametrize("start_seconds", [0, 35, 70])
def test_a_long_clip_gives_its_music_on_its_own_clock(tunes, start_seconds):
    silence = np.array([start_seconds, 70 - start_seconds]) * SAMPLE_RATE_HZ
    line, _ = lead_of(np.pad(over_bass(tunes["ode-to-joy"].melody, 10), silence))
    heard_seconds = np.flatnonzero(line.semitones)[[0, -1]] / line.frames_per_second
    assert heard_seconds == pytest.approx([start_seconds, start_seconds + 10], abs=0.5)


def test_the_tracker_tells_how_loud_the_other_voices_are(tunes):
    def backing(samples):
        tracker = PitchTracker()
        tracker.feed(samples)
        return tracker.track().backing

    melody = tunes["greensleeves"].melody
    assert backing(generate_hum(melody, sample_rate_hz=SAMPLE_RATE_HZ)) is Backing.NONE
    assert backing(over_bass(melody)) is not Backing.NONE
    assert backing(over_bass(melody, bass_gain=4)) is Backing.LOUD  # the tracker follows the bass
    assert backing(in_harmony(melody)) is backing(sung_with_band(melody)) is Backing.LOUD


@pytest.mark.parametrize("name", ["greensleeves", "frere-jacques"])
@pytest.mark.parametrize(("heard", "gain"), [(through_a_headset, 3), (np.asarray, 10)])
def test_a_leaking_metronome_is_no_other_voice(tunes, name, heard, gain):
    beats, rate_hz = Beats.counting_in_from(0.2, 150), MICROPHONE_RATE_HZ
    hum = generate_hum(tunes[name].melody, seconds=5, sample_rate_hz=rate_hz)
    hum = np.pad(0.2 * hum / hum.max(), (round(beats.first_beat_seconds * rate_hz), rate_hz))
    clicks = Metronome(beats, rate_hz).next_block(len(hum), 0).astype(np.float32)
    recorded = hum + 0.2 * gain * heard(in_a_room(clicks, np.random.default_rng(0)))
    tracker = PitchTracker()
    tracker.feed(decode_file(wav_bytes(recorded.clip(-1, 1), rate_hz), ClipLimits()))
    assert tracker.track().backing is Backing.NONE

"""The real command, with a real server, listening to a virtual microphone."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import wave
from contextlib import ExitStack, contextmanager

import numpy as np
import pyte
import pytest

from humdex.client import Client
from humdex.demo.generated_hum import wav_bytes
from humdex.indexer.build import build_index
from tests.audio.audio_files import encode, tone
from tests.formats.midi_bytes import write_files
from tests.formats.recording_files import recording, sung
from tests.terminal import COLUMNS, ROWS, Terminal
from tests.virtual_microphone import PROGRAMS, virtual_microphone

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the virtual microphone needs Linux")

# PulseAudio converts any format, so a fussy device is imitated by refusing the others on its behalf.
STEREO_AT_22050_HZ_ONLY = """
import sounddevice

def fussy(function):
    def call(**options):
        if (options["channels"], options["samplerate"]) != (2, 22_050):
            raise sounddevice.PortAudioError("refused")
        return function(**options)
    return call

sounddevice.check_input_settings = fussy(sounddevice.check_input_settings)
sounddevice.InputStream = fussy(sounddevice.InputStream)
"""


@pytest.fixture
def microphone(require):
    require(*PROGRAMS, "setsid")
    with virtual_microphone() as microphone:
        yield microphone


@pytest.fixture
def start_hum(humdex_program, microphone, tmp_path):
    """Runs `humdex hum` with no terminal. The block begins when it asks for the humming."""

    @contextmanager
    def start_hum(*arguments, leaking=False):
        with subprocess.Popen(
            [humdex_program, "hum", *map(str, arguments)],
            env={**os.environ, **microphone.variables(leaking=leaking), "TMPDIR": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                said = ""
                while "Hum now" not in said:
                    said += (line := process.stderr.readline())
                    assert line, said
                yield process
            finally:
                process.kill()

    return start_hum


class Screen:
    """What a terminal shows."""

    def __init__(self, terminal):
        self.terminal = terminal
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)

    def wait_for(self, pattern):
        deadline = time.monotonic() + 30
        while not re.search(pattern, text := "\n".join(self._screen.display)):
            assert time.monotonic() < deadline and self._read(), text

    def exit_status(self):
        """Waits for the end, and checks that the terminal was given back."""
        import termios

        while self._read():
            pass
        modes = termios.tcgetattr(self.terminal.descriptor)[3]
        assert modes & termios.ECHO and modes & termios.ICANON and not self._screen.cursor.hidden
        assert not re.search("Traceback|Beat|Level", "\n".join(self._screen.display))
        return self.terminal.process.wait()

    def _read(self):
        self._stream.feed(output := self.terminal.read(30))
        return output


@pytest.fixture
def open_hum(humdex_program, microphone, server):
    """Runs `humdex hum` in a terminal."""
    with ExitStack() as opened:

        def open_hum(*arguments, source=("--server", server.address)):
            terminal = Terminal([humdex_program, "hum", *source, *arguments], microphone.variables())
            opened.callback(terminal.close)
            return Screen(terminal)

        yield open_hum


def best_path(process):
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return json.loads(output)["matches"][0]["song"]["path"]


def read_wav(path):
    with wave.open(str(path)) as wav:
        return np.frombuffer(wav.readframes(wav.getnframes()), "<i2")[:: wav.getnchannels()], wav.getframerate()


@pytest.mark.parametrize("leaking", [False, True])
def test_a_hum_to_the_metronome_finds_its_song(start_hum, microphone, server, hum, tmp_path, leaking):
    clip, saved = hum("ode-to-joy", tempo_bpm=180, lead_seconds=0), tmp_path / "take.wav"
    arguments = ("--server", server.address, "--bpm", 180, "--json", "--save", saved)
    with start_hum(*arguments, leaking=leaking) as process, microphone.hearing(clip):
        assert best_path(process) == "ode-to-joy.mid"
    samples, rate_hz = read_wav(saved)
    assert len(samples) < 15 * rate_hz, "it should have stopped by itself"
    assert samples[:rate_hz].any() == leaking
    with Client(server.address) as client:
        assert client.search(saved).matches[0].song.path == "ode-to-joy.mid"


def test_clicks_fall_where_the_request_says_and_are_not_taken_for_humming(start_hum, server, tmp_path):
    arguments = ("--server", server.address, "--bpm", 240, "--seconds", 1, "--save", tmp_path / "take.wav")
    with start_hum(*arguments, leaking=True) as process:
        assert (process.wait(30), process.stdout.read()) == (1, "")
    samples, rate_hz = read_wav(tmp_path / "take.wav")
    loud = np.flatnonzero(np.abs(samples) > 500)
    click_seconds = loud[np.diff(loud, prepend=-rate_hz) > rate_hz / 10] / rate_hz
    first_beat_seconds = len(samples) / rate_hz - 1
    # The margin is for a busy machine. Ignoring the timestamps would make every click about 100 ms late.
    assert np.median(np.abs(click_seconds[:8] - first_beat_seconds - np.arange(-4, 4) / 4)) < 0.03


def test_saving_never_replaces_an_earlier_recording(start_hum, server, tmp_path):
    earlier = tmp_path / "take.wav"
    earlier.write_bytes(b"an earlier hum")
    with start_hum("--server", server.address, "--free", "--seconds", 1, "--save", earlier) as process:
        process.wait(30)
    assert earlier.read_bytes() == b"an earlier hum"
    assert len(read_wav(tmp_path / "take-2.wav")[0])


def test_soundcompass_records_16_beats_from_the_first_note(start_hum, microphone, server, hum, tmp_path):
    arguments = ("--server", server.address, "--bpm", 240, "--method", "soundcompass", "--silent", "--json")
    clip = hum("twinkle-twinkle", tempo_bpm=240)
    with start_hum(*arguments, "--save", tmp_path / "take.wav", leaking=True) as process, microphone.hearing(clip):
        # The file starts anywhere between two clicks, which can cost this method the song, so any ranking will do.
        assert best_path(process).endswith(".mid")
    samples, rate_hz = read_wav(tmp_path / "take.wav")
    first_note = np.flatnonzero(samples)[0]
    assert first_note > rate_hz, "--silent should make no sound during the count-in"
    assert 4 <= (len(samples) - first_note) / rate_hz < 7


def test_free_humming_into_a_fussy_microphone_needs_no_server(
    start_hum, microphone, demo_index, hum, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(STEREO_AT_22050_HZ_ONLY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    clip = hum("ode-to-joy")
    with (
        start_hum("--index", demo_index, "--free", "--device", "default", "--json") as process,
        microphone.hearing(clip),
    ):
        assert best_path(process) == "ode-to-joy.mid"


@pytest.mark.parametrize(("right_gain", "buzz_gain"), [(-1, 0), (0, 0), (0, 0.9)])
def test_a_stereo_microphone_in_opposite_phase_or_with_a_dead_or_buzzing_side_is_heard(
    start_hum, microphone, server, hum, tmp_path, right_gain, buzz_gain
):
    samples, rate_hz = read_wav(hum("ode-to-joy"))
    left, clip = (samples / 32768 / 10).astype(np.float32), tmp_path / "stereo.wav"
    buzz = (np.arange(len(left)) * 120 / rate_hz % 1 - 0.5).astype(np.float32)
    clip.write_bytes(encode([left, right_gain * left + buzz_gain * buzz], rate_hz))
    with start_hum("--server", server.address, "--free", "--json") as process, microphone.hearing(clip):
        assert best_path(process) == "ode-to-joy.mid"


def test_the_recording_is_kept_when_the_server_goes_away(humdex_program, start_hum, microphone, demo_index, hum):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([humdex_program, "serve", demo_index, "--port", str(port)]) as doomed:
        try:
            while not answers(port):
                assert doomed.poll() is None
                time.sleep(0.1)
            clip = hum("ode-to-joy")
            with start_hum("--server", f"127.0.0.1:{port}", "--free") as process, microphone.hearing(clip):
                time.sleep(1.5)
                doomed.kill()
                assert process.wait(30) == 1
                errors = process.stderr.read()
        finally:
            doomed.kill()
    assert "stopped answering" in errors
    samples, _ = read_wav(re.search("kept in (.*)", errors)[1])
    assert samples.max() > 1_000


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_server_is_checked_before_the_count_in(run_humdex, microphone):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = run_humdex("hum", "--server", f"127.0.0.1:{unheard.getsockname()[1]}", env=microphone.variables())
    assert result.returncode == 1 and result.stderr.startswith("Error: No humdex server answers")


def test_microphones_are_listed(run_humdex, microphone):
    listed = run_humdex("hum", "--list-devices", env=microphone.variables()).stdout
    assert re.search(r"\d+  default \(ALSA\)  default", listed)


def test_no_microphone_says_what_to_do(run_humdex, microphone):
    result = run_humdex("hum", "--list-devices", env={**microphone.variables(), "PULSE_SERVER": "unix:/dev/null"})
    assert result.returncode == 1 and "Plug one in" in result.stderr


def test_no_portaudio_says_what_to_install(run_humdex, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import ctypes.util\nctypes.util.find_library = lambda name: None\n")
    result = run_humdex("hum", "--list-devices", env={"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 1 and "sudo apt install libportaudio2" in result.stderr


def test_a_visit_at_the_terminal(open_hum, microphone, hum, tmp_path):
    clip = hum("ode-to-joy", tempo_bpm=180)
    screen = open_hum("--bpm", "170", "--save", str(tmp_path / "take.wav"))
    screen.wait_for("170 BPM +Counting in")
    screen.terminal.press("+\x1b[C")
    screen.wait_for("180 BPM +Hum now")
    with microphone.hearing(clip):
        screen.wait_for(r"[A-G]#?\d +[+-]\d+ cents +\nLevel +━+·* +-\d+ dB")
        screen.wait_for(r"1 +Ode to Joy.*% \w.* 0:0\d-0:\d\d +ode-to-joy\.mid")
    screen.wait_for("r hum again")
    with microphone.recording_speaker(played := tmp_path / "played.raw"):
        screen.terminal.press("p")
        screen.wait_for("Playing Ode to Joy")
        deadline = time.monotonic() + 10
        while not (played.exists() and played.read_bytes().strip(b"\0")):
            assert time.monotonic() < deadline, "the passage was not played"
            time.sleep(0.05)
    screen.terminal.press("fr")
    screen.wait_for(r"\nHum now  1 s")
    screen.terminal.press("\r")
    screen.wait_for(r"take-2\.wav(?s:.*)r hum again")
    screen.terminal.press("q")
    assert screen.exit_status() == 0
    assert len(read_wav(tmp_path / "take.wav")[0]) > len(read_wav(tmp_path / "take-2.wav")[0])


def test_a_dead_microphone_is_named_and_ctrl_c_leaves_the_terminal_clean(open_hum):
    screen = open_hum("--bpm", "30")
    screen.wait_for("Counting in(?s:.*)(muted|dead)")
    screen.terminal.press("\x03")
    assert screen.exit_status() == 130


def test_a_clipping_microphone_is_named_and_sigterm_leaves_the_terminal_clean(open_hum, microphone, tmp_path):
    (tmp_path / "loud.wav").write_bytes(wav_bytes(5 * np.sin(np.arange(480_000) / 30), 48_000))
    with microphone.hearing(tmp_path / "loud.wav"):
        screen = open_hum("--free")
        screen.wait_for("clipping")
    screen.terminal.process.send_signal(signal.SIGTERM)
    assert screen.exit_status() == 130


def test_play_gives_the_recording_itself_or_says_why_not(open_hum, microphone, hum, tmp_path):
    whine = tone(12, 16_000, hz=7000, level=0.05)  # too high to be transcribed, so only the file has it
    songs = write_files(tmp_path / "songs", {"Joy.flac": recording("flac", np.r_[np.zeros(80_000), sung() + whine])})
    build_index(songs, tmp_path / "index")
    screen = open_hum("--free", "--seconds", "7", source=("--index", str(tmp_path / "index")))
    screen.wait_for("Hum now")
    with microphone.hearing(hum("ode-to-joy", seed=5)):
        screen.wait_for(r"1 +Joy.* 0:0[5-7]-0:\d\d +Joy\.flac(?s:.*)r hum again")
    with microphone.recording_speaker(played := tmp_path / "played.raw"):
        screen.terminal.press("p")
        screen.wait_for("Playing Joy")
        deadline = time.monotonic() + 4  # the recording's own silence would last longer
        while not (played.exists() and len(played.read_bytes().strip(b"\0")) > 48_000):
            assert time.monotonic() < deadline, "the passage was not played"
            time.sleep(0.05)
    spectrum = abs(np.fft.rfft(np.trim_zeros(np.fromfile(played, "<i2")), 48_000))
    assert 5000 + spectrum[5000:].argmax() == pytest.approx(7000, abs=5)
    (songs / "Joy.flac").unlink()
    screen.terminal.press("p")
    screen.wait_for(r"only the notes of Joy, because(?s:.*)no\s+such\s+file")
    screen.terminal.press("q")
    assert screen.exit_status() == 0

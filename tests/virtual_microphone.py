"""A private PulseAudio server whose microphone hears whatever file is played into it."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = ("pulseaudio", "paplay", "parec")

# With this as ALSA's whole configuration, no real device can be reached.
_ALSA_CONFIGURATION = "pcm.default { type pulse }"


@dataclass(frozen=True)
class VirtualMicrophone:
    """A microphone and a loudspeaker, for programs that are started with `variables()` in their environment."""

    folder: Path

    def variables(self, *, leaking: bool = False) -> dict[str, str]:
        """With `leaking`, the microphone hears the loudspeaker at its full level."""
        return {
            "ALSA_CONFIG_PATH": str(self.folder / "alsa.conf"),
            "PULSE_SERVER": f"unix:{self.folder / 'socket'}",
            "PULSE_COOKIE": str(self.folder / "cookie"),
            "PULSE_SOURCE": "microphone.monitor",
            "PULSE_SINK": "microphone" if leaking else "speaker",
        }

    @contextmanager
    def hearing(self, clip: Path) -> Iterator[None]:
        """Plays a WAV or FLAC file into the microphone, until it or the block ends."""
        with _running(["paplay", "--device=microphone", str(clip)], self.variables()):
            yield

    @contextmanager
    def recording_speaker(self, raw_file: Path) -> Iterator[None]:
        """Writes what the loudspeaker plays during the block, as mono 16-bit samples at 48 kHz."""
        layout = ["--raw", "--format=s16le", "--channels=1", "--rate=48000", "--latency-msec=50"]
        with _running(["parec", "--device=speaker.monitor", *layout, str(raw_file)], self.variables()):
            yield


@contextmanager
def virtual_microphone() -> Iterator[VirtualMicrophone]:
    """Runs the sound server for the length of the block."""
    with tempfile.TemporaryDirectory(prefix="humdex-") as name:
        folder = Path(name)
        (folder / "alsa.conf").write_text(_ALSA_CONFIGURATION)
        modules = [
            "module-null-sink sink_name=microphone rate=48000 channels=2 norewinds=1",
            "module-null-sink sink_name=speaker rate=48000 norewinds=1",
            f"module-native-protocol-unix socket={folder / 'socket'} auth-anonymous=1",
        ]
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--disable-shm", "--log-level=error"]
        private = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), name)
        no_desktop = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder / 'no-bus'}"}
        with _running([*command, *(f"--load={module}" for module in modules)], private | no_desktop) as server:
            while not (folder / "socket").exists():
                if server.poll() is not None:
                    raise RuntimeError("pulseaudio did not start")
                time.sleep(0.01)
            yield VirtualMicrophone(folder)


@contextmanager
def _running(command: list[str], variables: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, env={**os.environ, **variables}) as process:
        try:
            yield process
        finally:
            process.terminate()

"""Finds the microphone and the loudspeaker, and a format that they accept."""

import ctypes
import functools
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from humdex.client.errors import AudioDeviceError

# In order of preference. The first two leave room for the part of the click that lies above every whistle.
SAMPLE_RATES_HZ = (48_000, 44_100, 96_000, 32_000, 24_000, 22_050, 16_000, 8_000)

_INSTALL_PORTAUDIO = (
    "Install it with `sudo apt install libportaudio2` (Debian, Ubuntu) or `sudo dnf install portaudio` (Fedora)"
    if sys.platform == "linux"
    else "Reinstall the package that bundles it, with `pip install --force-reinstall sounddevice`"
)
_OR_USE_A_FILE = "or record elsewhere and run `humdex search FILE`."


@dataclass(frozen=True)
class Microphone:
    """An input device, as PortAudio lists it."""

    number: int
    name: str
    system: str
    is_default: bool


@dataclass(frozen=True)
class Device:
    """A microphone or a loudspeaker, with a 16-bit format that it accepts."""

    number: int
    name: str
    sample_rate_hz: int
    channels: int

    def stream_options(self) -> dict[str, object]:
        """The arguments that open it in sounddevice."""
        return {"device": self.number, "samplerate": self.sample_rate_hz, "channels": self.channels, "dtype": "int16"}


def sounddevice() -> Any:
    """Imports sounddevice, which needs a system library that searching files does not."""
    try:
        import sounddevice
    except OSError as error:
        raise AudioDeviceError(f"Recording needs PortAudio. {_INSTALL_PORTAUDIO}, {_OR_USE_A_FILE}") from error
    except Exception as error:  # Its own PortAudioError cannot be named until the import has worked.
        raise AudioDeviceError(f"The sound system did not start ({error}). Restart it, {_OR_USE_A_FILE}") from error
    _quieten_alsa()
    return sounddevice


@functools.cache
def _quieten_alsa() -> None:
    """ALSA prints a line for each hiccup that it recovers from, which would tear a live display."""
    with suppress(OSError):  # Only Linux has it.
        # getpid stands in for a C function that does nothing; a Python one would make the audio thread wait.
        ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(ctypes.CDLL(None).getpid)


def microphones() -> list[Microphone]:
    """Lists the input devices. There is at least one."""
    audio = sounddevice()
    found = [
        Microphone(
            number=device["index"],
            name=device["name"],
            system=audio.query_hostapis(device["hostapi"])["name"],
            is_default=device["index"] == audio.default.device[0],
        )
        for device in audio.query_devices()
        if device["max_input_channels"]
    ]
    if not found:
        raise AudioDeviceError(f"No microphone was found. Plug one in and let this terminal use it, {_OR_USE_A_FILE}")
    return found


def has_microphone() -> bool:
    """Whether there is anything to record with."""
    try:
        return bool(microphones())
    except AudioDeviceError:
        return False


def choose_microphone(wanted: str | None) -> Device:
    """The microphone with that number or part of a name, or else the default one."""
    microphone = _find_microphone(wanted)
    device = _in_a_working_format(microphone.number, "input")
    if device is None:
        raise cannot_record(microphone.name, "it accepts no usual format")
    return device


def default_speaker() -> Device | None:
    """The loudspeaker, if there is one that works."""
    number = sounddevice().default.device[1]
    return _in_a_working_format(number, "output") if number >= 0 else None


def cannot_record(name: str, cause: str) -> AudioDeviceError:
    """The error for a microphone that is listed but does not work."""
    return AudioDeviceError(
        f'Cannot record from "{name}": {cause}. '
        "Close other programs that use it, or choose another with --list-devices and --device."
    )


def _find_microphone(device: str | None) -> Microphone:
    found = microphones()
    if device is None:
        return max(found, key=lambda microphone: microphone.is_default)
    if device.isdecimal():
        found = [microphone for microphone in found if microphone.number == int(device)]
    else:
        found = [microphone for microphone in found if device.casefold() in microphone.name.casefold()]
        found = [microphone for microphone in found if device.casefold() == microphone.name.casefold()] or found
    # Windows lists each microphone once for each of its sound systems, so only rivals within one are ambiguous.
    rivals = [microphone for microphone in found if microphone.system == found[0].system]
    if len(rivals) != 1:
        problem = "Several microphones match" if rivals else "No microphone matches"
        raise AudioDeviceError(f'{problem} "{device}". Give --device a number from `humdex hum --list-devices`.')
    return rivals[0]


def _in_a_working_format(number: int, direction: str) -> Device | None:
    audio = sounddevice()
    details, check = audio.query_devices(number), getattr(audio, f"check_{direction}_settings")
    # Asked for mono, a sound system adds a stereo microphone's channels up, and in opposite phase they cancel.
    usual_channels = (2, 1) if direction == "input" else (1, 2)
    for rate_hz in (*SAMPLE_RATES_HZ, round(details["default_samplerate"])):
        for channels in dict.fromkeys((*usual_channels, details[f"max_{direction}_channels"])):
            device = Device(number, details["name"], rate_hz, channels)
            with suppress(audio.PortAudioError):
                check(**device.stream_options())
                return device
    return None

import io
import wave

import numpy as np
import pytest
import xxhash

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.reader import MIDI
from humdex.formats.recording.reader import RECORDING
from humdex.formats.registry import READERS, reader_for_extension, reader_recognising
from tests.formats.midi_bytes import BEAT, line, message, meta, midi, name, song, sysex, tempo, tune
from tests.formats.score_files import BOOK, SONG, mxl

RIFF_WRAPPED = b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + song(1)
MACBINARY = b"\0\x04song".ljust(65, b"\0") + b"Midi".ljust(63, b"\0") + song(1)


def arrangement(seed):
    """Lines of every register, pace and loudness, some in chords, with controllers, bends and lyrics among them."""
    rng = np.random.default_rng(seed)
    tracks = [name(b"Song number %d" % seed) + tempo(90 + seed) + tempo(140, 16 * BEAT)]
    for number, channel in enumerate(rng.permutation(12)[: rng.integers(2, 7)].tolist()):
        shift, step = 12 * int(rng.integers(-2, 2)), BEAT // int(rng.choice([1, 2, 4, 8]))
        start, length = int(rng.choice([0, 0, 40 * BEAT])), int(step * rng.choice([0.5, 1, 2]))
        keys = [key + shift for key in tune(10 * seed + number)]
        keys = [(key, key - 4, key - 7) for key in keys] if rng.random() < 0.3 else keys
        track = message(0xC0 | channel, int(rng.integers(128))) + name(rng.choice([b"Vocal", b"Bass", b"a", b"b"]))
        track += line(keys, channel=channel, start=start, step=step, length=length, velocity=int(rng.integers(40, 127)))
        track += message(0xB0 | channel, 64, 127 * int(rng.integers(2)), tick=start)
        track += message(0xE0 | channel, 0, int(rng.choice([64, 96, 127])), tick=start + 9 * step + step // 2)
        for place in range(40 if rng.random() < 0.15 else 0):
            track += meta(5, b"la ", start + place * step)
        tracks.append(track)
    return midi(*tracks)


# For each reader, files and the part to ask for. A reader that learns something new needs a file here that shows it.
SAMPLES = {
    "MIDI": [
        *((arrangement(seed), "") for seed in range(30)),
        *((arrangement(0), part) for part in ("1", "all", "99:9")),
        *((data, "") for data in (RIFF_WRAPPED, MACBINARY, song(2)[:-50], b"", midi(line(tune(3), channel=9)))),
        (midi(line(tune(4)), line(tune(5)), file_type=2), ""),
        (midi(sysex("7f7f04040042f7") + line(tune(6)), division=0xE728), ""),
        (midi(meta(1, "@Tさくらさくら".encode("cp932")), line(tune(7))), ""),
        (midi(name("Катюша".encode("cp1251")) + line(tune(8))), ""),
        (midi(name("Frère Jacques".encode("cp1252")) + line(tune(8))), ""),
        (midi(meta(1, b"@TA round") + meta(1, b"@TMelody 1"), line(tune(9))), ""),
        (midi(meta(1, b"@TA round") + meta(1, b"@TThe Band") + meta(1, b"/Row ") * 4, line(tune(9))), ""),
    ],
    "ABC": [(BOOK, ""), (BOOK, "2"), (b"", "")],
    "MusicXML": [(SONG, ""), (mxl(SONG), "2"), (b"", "")],
    "MuseScore": [(b"", "")],
}


def described(reader, data, part):
    try:
        songs = reader.read(data, part, None)
    except UnusableFile as error:
        return str(error)
    return [
        (
            *song[1:],
            [np.rint(1000.0 * values.astype(float)).tolist() for m in song.melodies for values in vars(m).values()],
        )
        for song in songs
    ]


@pytest.mark.parametrize("reader", [each for each in READERS if each is not RECORDING], ids=lambda reader: reader.name)
def test_the_revision_changes_with_what_is_read(reader):
    digest = xxhash.xxh3_64_hexdigest(repr([described(reader, *sample) for sample in SAMPLES[reader.name]]).encode())
    assert reader.revision == digest, f"{reader.name} files are now read differently: set its revision to {digest}"


@pytest.mark.parametrize("data", [song(1), RIFF_WRAPPED, MACBINARY])
def test_midi_is_known_by_its_bytes(data):
    assert reader_recognising(data) is MIDI
    assert [song.melodies[0].semitones.tolist() for song in MIDI.read(data, "", None)] == [tune(1)]


def test_audio_is_never_claimed_even_if_its_samples_spell_midi():
    with wave.open(written := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(84) + song(1))
    headers = (b"\0\0\0\x20ftypM4A ", b"ID3\4", b"OggS", b"fLaC", b"\x1a\x45\xdf\xa3")
    for data in (written.getvalue(), b"", b"\0", *(header.ljust(128, b"\0") + song(1) for header in headers)):
        assert reader_recognising(data) is None


def test_extensions_in_any_case():
    assert [reader_for_extension(each) for each in (".SMF", ".mid", ".Wav", ".jpg")] == [MIDI, MIDI, RECORDING, None]

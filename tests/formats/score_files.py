"""Small MusicXML files, and an ABC book."""

import io
import zipfile

BOOK = rb"""%abc-2.1
L:1/4

X:7
T:Fr\`ere Jacques
C:Trad.
Q:1/4=90
K:F
|:"F"FGAF:|{c}AB c2-|c (3c/d/c/ A>F|]
w:Fr\`e-re Jac-ques, dor-mez vous?

Notes on the tune above, which are not music.

X:8
T:Nothing yet
K:C

X:9
T:Two voices
P:ABA
V:1
V:2 clef=bass
K:Ddor
P:A
[V:1] ^cdec|1 defg:|2 a4||
[V:2] D,4|1 A,4:|2 D,4||
P:B
[V:1] [Ac']bag|
[V:2] Z|
"""


def note(name, duration=2, more=""):
    pitch = f"<pitch><step>{name[0]}</step><alter>{name.count('#')}</alter><octave>{name[-1]}</octave></pitch>"
    return f"<note>{pitch}<duration>{duration}</duration>{more}</note>"


def notes(names):
    return "".join(map(note, names.split()))


def sung(text, syllabic="single", verse=1):
    return f'<lyric number="{verse}"><syllabic>{syllabic}</syllabic><text>{text}</text></lyric>'


def musicxml(*parts, header="", timewise=False, prolog='<?xml version="1.0"?>'):
    """Each part is a list of measures."""
    parts = [["<attributes><divisions>2</divisions></attributes>" + first, *rest] for first, *rest in parts]
    if timewise:
        rows = ("".join(f'<part id="P{n}">{m}</part>' for n, m in enumerate(row)) for row in zip(*parts, strict=True))
        root, body = "score-timewise", "".join(f"<measure>{row}</measure>" for row in rows)
    else:
        rows = ("".join(f"<measure>{measure}</measure>\n" for measure in part) for part in parts)
        root, body = "score-partwise", "".join(f'<part id="P{n}">{row}</part>' for n, row in enumerate(rows))
    return f"{prolog}\n<{root}>{header}{body}</{root}>\n".encode()


def zipped(files):
    with zipfile.ZipFile(written := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return written.getvalue()


def mxl(score):
    container = "<container><rootfiles><rootfile full-path='It's a song.xml'/></rootfiles></container>"
    return zipped({"META-INF/container.xml": container, "a part.xml": "<other/>", "It's a song.xml": score})


REPEAT = '<barline><repeat direction="backward"/></barline>'
HEADER = (
    "<work><work-title>Songs</work-title></work><movement-title>Caf&eacute;</movement-title>"
    '<identification><creator type="lyricist">A Poet</creator><creator type="composer">Trad.</creator></identification>'
)
PIANO = ['<sound tempo="60"/>' + notes("C6 E6 D6 F6"), notes("E6 G6 F6 A6") + REPEAT]
VOICE = [
    note("C4", 2, sung("Morn", "begin") + sung("Eve", "begin", 2))
    + note("D4", 2, sung("ing", "end") + sung("ning", "end", 2))
    + note("E4", 2, sung("has") + sung("fell", verse=2))
    + note("F#4", 2, sung("come")),
    note("G4", 8, sung("again")),
]
SONG = musicxml(VOICE, PIANO, header=HEADER)

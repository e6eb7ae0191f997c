"""A small collection with lyrics, versions, a medley, columns and folders."""

from tests.formats.midi_bytes import line, meta, midi, tune

HIT = tune(1, 60)
VERSIONS = 31


def sung(keys, *lines):
    words = [(b" " if place else b"/") + word.encode() for text in lines for place, word in enumerate(text.split(" "))]
    return midi([event for place, word in enumerate(words) for event in meta(5, word, 480 * place)] + line(keys))


FILES = {
    **{
        f"covers/Harbour Lights.{number}.mid": sung([key + number - 15 for key in HIT]) for number in range(1, VERSIONS)
    },
    "covers/x17.mid": sung([key - 20 for key in HIT]),
    "covers/A Night Out.mid": sung(HIT + tune(2, 60) + tune(3, 60)),
    "Heaven 17/Temptation.mid": sung(tune(4)),
    "pop/Oh Heaven.mid": sung(tune(11)),
    "pop/Heaven.mid": sung(tune(5)),
    "pop/Almost Heaven Again.mid": sung(tune(6)),
    "pop/Don't Wait.kar": sung(tune(7), "The kettle's on the stove", "and heaven can wait outside"),
    "pop/R.E.M. Sleep.kar": sung(tune(8), "outside the stove", "a kettle can wait"),
    "pop/茉莉花.kar": sung(tune(9), "好 一 朵 美 丽 的 茉 莉 花", "芬 芳 美 丽 满 枝 桠"),
    "pop/songs.csv": "path,Language,release_year\nHeaven.mid,en,1984\nDon't Wait.kar,en,\n茉莉花.kar,zh,\n".encode(),
    "popular/Elsewhere.mid": sung(tune(5)),
    "songs.csv": b"path,language,tenant\npop/Heaven.mid,fr,acme\npop/Don't Wait.kar,,acme two\n",
    "one/Same Bytes.mid": sung(tune(10)),
    "two/Other Name.mid": sung(tune(10)),
    **{f"folk/Reel {number}.mid": sung(tune(20 + number)) for number in range(12)},
}

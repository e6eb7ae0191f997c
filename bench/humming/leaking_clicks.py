"""What the metronome costs when it leaks: python -m bench.humming.leaking_clicks INDEX_DIR QUERIES_TSV

The client's own clicks, count-in included, are mixed into each recording. Use recordings that have no clicks yet.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from bench.humming.recordings import int16_bytes, print_accuracies, rank_in, recordings_command, samples_of
from bench.training.sound import filtered
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.client import Client, SearchError
from humdex.client.metronome import Beats, Metronome
from humdex.client.take import is_poor_hum
from humdex.evaluation.queries import read_queries
from humdex.music.arrays import Floats
from humdex.server.serving import private_server
from humdex.v1 import search_pb2 as pb

MICROPHONE_RATE_HZ = 48_000
HEADSET_TOP_HZ = 3_400
HUM_PEAK = 0.2
ROOM_NOISE_LEVEL = 0.0005
REVERBERATION_SECONDS = 0.4
# The accent's peak over the hum's. At 20 dB the microphone clips, which spreads the click over all frequencies.
LEAKS_DB = {
    "no clicks": -np.inf,
    "clicks as loud as the hum": 0,
    "clicks 12 dB louder": 12,
    "20 dB louder, clipping": 20,
}


def in_a_room(sound: Floats, random: np.random.Generator) -> Floats:
    """The sound with a simulated echo of its own energy, scaled to a peak of 1."""
    decay = np.logspace(0, -3, round(REVERBERATION_SECONDS * MICROPHONE_RATE_HZ))
    response = random.normal(size=len(decay)) * decay
    response[0] = np.linalg.norm(response)
    size = 1 << (len(sound) + len(response)).bit_length()
    heard = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(response, size))[: len(sound)]
    return np.asarray(heard / np.abs(heard).max(), np.float32)


def through_a_headset(sound: Floats) -> Floats:
    """Only what a telephone's band holds, scaled to a peak of 1."""
    heard = filtered(sound.astype(np.float64), (np.linspace(0, MICROPHONE_RATE_HZ / 2, 500) < HEADSET_TOP_HZ) * 1.0)
    return np.asarray(heard / np.abs(heard).max(), np.float32)


@recordings_command
def main(index_dir: Path, queries_tsv: Path, every: int) -> None:
    ranks: dict[str, list[float]] = defaultdict(list)
    random = np.random.default_rng(0)
    with private_server(index_dir) as server, Client(server.address) as client:
        for query in read_queries(queries_tsv)[::every]:
            beats = Beats.counting_in_from(0.2, query.tempo_bpm or random.uniform(80, 160))
            samples = samples_of(query)
            hum = np.fft.irfft(np.fft.rfft(samples), len(samples) * MICROPHONE_RATE_HZ // SAMPLE_RATE_HZ)
            hum = np.pad(hum * HUM_PEAK / np.abs(hum).max(), (round(beats.first_beat_seconds * MICROPHONE_RATE_HZ), 0))
            hum += random.normal(0, ROOM_NOISE_LEVEL, len(hum))
            clicks = in_a_room(Metronome(beats, MICROPHONE_RATE_HZ).next_block(len(hum), 0).astype(np.float32), random)
            leaks = {condition: clicks * 10 ** (leak_db / 20) for condition, leak_db in LEAKS_DB.items()}
            leaks["a headset's, as loud as the hum"] = through_a_headset(clicks)
            for condition, leak in leaks.items():
                audio = int16_bytes((hum + leak * HUM_PEAK).astype(np.float32))
                pcm = pb.Pcm(format=pb.PcmFormat(sample_rate_hz=MICROPHONE_RATE_HZ), data=audio)
                try:
                    response = client.send(pb.SearchRequest(pcm=pcm), tempo_bpm=query.tempo_bpm)
                except SearchError as error:
                    if not is_poor_hum(error):
                        raise
                    response = pb.SearchResponse()
                ranks[condition].append(rank_in(response, query))
    print_accuracies(ranks)


if __name__ == "__main__":
    main()

// A synthetic hum of a random song of the collection, as a source of audio for `listen`.

import { getNotes, listSongs } from "./api.js";
import { audioContext } from "./audio.js";
import { excerpt, median, phraseStarts } from "./excerpt.js";
import { Problem } from "./problem.js";
import { renderNotes, VOICE } from "./synth.js";

const SONGS_TRIED = 5;
const ENOUGH_NOTES = 16;
const VOICE_CENTRE_SEMITONES = 58;
const OUT_OF_TUNE_SEMITONES = 0.25;

const between = (low, high) => low + Math.random() * (high - low);
const randomBelow = (count) => Math.floor(between(0, count));

/** A random song, or the longest of a few if they are all very short. */
async function pickSong(signal) {
  const { total } = await listSongs({ limit: 1 }, signal);
  if (!total) throw new Problem("NO_SONGS", "No song passes the menus. Set them to Any.");
  let best = { notes: [] };
  for (let tries = 0; tries < SONGS_TRIED && best.notes.length < ENOUGH_NOTES; tries++) {
    const [song] = (await listSongs({ limit: 1, offset: randomBelow(total) }, signal)).songs;
    const notes = await getNotes(song.path, 0, signal);
    if (notes.length > best.notes.length) best = { song, notes };
  }
  return best;
}

/** One of the song's phrases as a person might hum it: in their own key and tempo, and a little out of tune. */
function hummed(notes) {
  const starts = phraseStarts(notes);
  const easyPace = (seconds) => Math.min(0.5, Math.max(0.22, seconds)) * between(0.9, 1.1);
  const passage = excerpt(notes, starts[randomBelow(starts.length)], easyPace);
  const shift = VOICE_CENTRE_SEMITONES + between(-2, 2) - median(passage.map((note) => note.semitones));
  return passage.map((note) => ({
    ...note,
    semitones: note.semitones + shift + OUT_OF_TUNE_SEMITONES * between(-1, 1),
  }));
}

export async function openExample(signal) {
  const context = audioContext("playback");
  const { song, notes } = await pickSong(signal);
  const buffer = await renderNotes(hummed(notes), VOICE);
  const speaker = new AudioBufferSourceNode(context, { buffer });
  let timer;

  return {
    title: song.title,

    // A timer paces the audio, since worklets need a secure context and the audio clock needs a loudspeaker.
    start(onAudio, onEnd) {
      speaker.connect(context.destination);
      speaker.start();
      const startMs = performance.now();
      let sent = 0;
      timer = setInterval(() => {
        const due = Math.round(((performance.now() - startMs) / 1000) * buffer.sampleRate);
        onAudio(buffer.getChannelData(0).slice(sent, due));
        sent = due;
        if (sent >= buffer.length) onEnd();
      }, 100);
      return { format: { sampleRateHz: buffer.sampleRate } };
    },

    close() {
      clearInterval(timer);
      speaker.disconnect();
    },
  };
}

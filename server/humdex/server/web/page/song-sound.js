// What playing a song plays: the recording itself where the server gives it out, and otherwise its notes.

import { getNotes, getRecording, serverInfo } from "./api.js";
import { excerpt } from "./excerpt.js";
import { notesBetween } from "./piano-roll.js";
import { KEYBOARD, renderNotes } from "./synth.js";

const LEAD_IN_SECONDS = 0.5;
// A recording plays on past the passage, which is often too short to know a song by.
const RECORDING_SECONDS = 30;

export const playsItself = (song) => Boolean(song.isRecording && serverInfo?.servesRecordings);

/** The recording from `seconds` on, or else `notes`. */
async function songSound(song, seconds, notes, { context, signal }) {
  let title;
  if (playsItself(song)) {
    const fromSeconds = Math.max(0, seconds - LEAD_IN_SECONDS);
    try {
      const file = await getRecording(song.path, fromSeconds.toFixed(3), RECORDING_SECONDS, signal);
      return { buffer: await context.decodeAudioData(file), fromSeconds };
    } catch (problem) {
      if (!["SONG_NOT_FOUND", "UNDECODABLE"].includes(problem.reason)) throw problem;
      title = "its notes (no recording)";
    }
  }
  return notes.length
    ? { buffer: await renderNotes(notes, KEYBOARD), fromSeconds: notes[0].onsetSeconds, title }
    : null;
}

/** A sound for `playOnClick`, of the passage of a Match. `fetched` may promise the song's notes. */
export function passageSound({ song, melody, startSeconds = 0, endSeconds = 0 }, fetched = []) {
  return async (player) => {
    const notes = (await fetched).length ? await fetched : await getNotes(song.path, melody, player.signal);
    return songSound(song, startSeconds, notesBetween(notes, startSeconds, endSeconds), player);
  };
}

/** A sound for `playOnClick`, from where the song's tune begins. */
export function openingSound(song) {
  return async (player) => {
    const notes = await getNotes(song.path, 0, player.signal);
    return songSound(song, notes[0].onsetSeconds, excerpt(notes, 0), player);
  };
}

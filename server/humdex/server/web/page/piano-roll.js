// The matched passage as a piano roll, with the hum moved into the song's key and time and drawn over it.

import { svgElement } from "./dom.js";
import { pitchLine } from "./pitch-line.js";

const WIDTH = 1000;
const HEIGHT = 200;
const CONTEXT_SHARE = 0.05;
const MARGIN_SEMITONES = 2;
const BLACK_KEYS = new Set([1, 3, 6, 8, 10]);

/** The song's time at a time of the query, or null outside the part of the query that was matched. */
export function songSecondsAt({ querySeconds = [], songSeconds = [] } = {}, seconds) {
  const next = querySeconds.findIndex((at) => at > seconds);
  if (next < 1) return null;
  const share = (seconds - querySeconds[next - 1]) / (querySeconds[next] - querySeconds[next - 1]);
  return songSeconds[next - 1] + share * (songSeconds[next] - songSeconds[next - 1]);
}

/** The notes that sound between two times, without those that only touch an end. */
export const notesBetween = (notes, fromSeconds, toSeconds) =>
  notes.filter(
    (note) => note.onsetSeconds < toSeconds - 0.02 && note.onsetSeconds + note.durationSeconds > fromSeconds + 0.02,
  );

/** Typed notes may have no octave, so each is moved to the one nearest the note that it matched. */
function inOctavesOf(passage, { alignment, keyShiftSemitones }, heard) {
  const semitones = heard.semitones.map((pitch, frame) => {
    const seconds = songSecondsAt(alignment, frame / heard.framesPerSecond);
    if (!pitch || seconds === null) return pitch;
    const note = passage.findLast(({ onsetSeconds }) => onsetSeconds <= seconds + 0.001) ?? passage[0];
    return pitch + 12 * Math.round((note.semitones + keyShiftSemitones - pitch) / 12);
  });
  return { ...heard, semitones };
}

/** Draws into `svg`, and returns a function that moves the playhead to a time of the song, or hides it for null. */
export function drawPianoRoll(svg, match, notes, heard, { anyOctave }) {
  const { startSeconds, endSeconds, keyShiftSemitones, alignment } = match;
  const passage = notesBetween(notes, startSeconds, endSeconds);
  const contextSeconds = CONTEXT_SHARE * (endSeconds - startSeconds);
  const [fromSeconds, toSeconds] = [startSeconds - contextSeconds, endSeconds + contextSeconds];
  const pitches = passage.map((note) => note.semitones);
  const low = Math.floor(Math.min(...pitches)) - MARGIN_SEMITONES;
  const high = Math.ceil(Math.max(...pitches)) + MARGIN_SEMITONES;
  const rowHeight = HEIGHT / (high - low + 1);
  const x = (seconds) => (WIDTH * (seconds - fromSeconds)) / (toSeconds - fromSeconds);
  const y = (semitones) => (high - semitones + 0.5) * rowHeight;
  const bar = (name, left, width, semitones) =>
    svgElement("rect", { class: name, x: left, width, y: y(semitones) - rowHeight / 2, height: rowHeight });

  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  svg.setAttribute("preserveAspectRatio", "none");
  for (let key = low; key <= high; key++) if (BLACK_KEYS.has(key % 12)) svg.append(bar("black-key", 0, WIDTH, key));
  for (const note of notesBetween(notes, fromSeconds, toSeconds)) {
    const left = x(note.onsetSeconds);
    const width = Math.max(2, x(note.onsetSeconds + note.durationSeconds) - left - 3);
    svg.append(bar(passage.includes(note) ? "note" : "note outside", left, width, note.semitones));
  }
  const alignedX = (seconds) => {
    const songSeconds = songSecondsAt(alignment, seconds);
    return songSeconds === null ? null : x(songSeconds);
  };
  const playhead = svgElement("path", { class: "playhead" });
  const line = anyOctave && heard ? inOctavesOf(passage, match, heard) : heard;
  svg.append(
    svgElement("path", { class: "hum", d: pitchLine(line, alignedX, (pitch) => y(pitch - keyShiftSemitones)) }),
    playhead,
  );
  return (seconds) => playhead.setAttribute("d", seconds === null ? "" : `M${x(seconds)} 0V${HEIGHT}`);
}

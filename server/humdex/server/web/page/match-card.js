// One match: its words, its piano roll and its play buttons.

import { fromTemplate } from "./dom.js";
import { drawPianoRoll, notesBetween, songSecondsAt } from "./piano-roll.js";
import { playOnClick } from "./player.js";
import { passageSound, playsItself } from "./song-sound.js";

const ZEROS = { confidence: 0, startSeconds: 0, endSeconds: 0, keyShiftSemitones: 0 };
// Enough around the matched part of a hum that its first and last notes are whole.
const HUM_MARGIN_SECONDS = 0.25;

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function keyWords(shiftSemitones) {
  const steps = Math.round(Math.abs(shiftSemitones));
  if (!steps) return "in the song's key";
  return `${steps} semitone${steps > 1 ? "s" : ""} ${shiftSemitones > 0 ? "higher" : "lower"}`;
}

/** Links come from strangers' files, so only a web address can be followed. Anything else is shown as text. */
function showLink(anchor, link = "") {
  anchor.textContent = link;
  if (!/^https?:\/\//i.test(link)) return;
  anchor.href = link;
  if (anchor.host) anchor.textContent = anchor.host;
  else anchor.removeAttribute("href");
}

function versionRow(version) {
  const { song } = version;
  const row = fromTemplate("song-template");
  row.querySelector(".title").textContent = song.artist ? `${song.title} (${song.artist})` : song.title;
  row.querySelector(".artist").textContent = row.title = song.path;
  playOnClick(row.querySelector("button"), song.title, passageSound(version));
  return row;
}

function showVersions(details, versions = []) {
  if (!versions.length) return details.remove();
  details.querySelector("summary").textContent = `${versions.length} more version${versions.length > 1 ? "s" : ""}`;
  details.querySelector("ul").append(...versions.map(versionRow));
}

/** A sound for `playOnClick`, of the part of the query that matched. */
function humSound({ querySeconds = [0, Infinity] } = {}, loadHum) {
  const fromSeconds = Math.max(0, querySeconds[0] - HUM_MARGIN_SECONDS);
  const toSeconds = querySeconds.at(-1) + HUM_MARGIN_SECONDS;
  return async ({ context }) => ({ buffer: await loadHum(context, fromSeconds, toSeconds), fromSeconds });
}

/** `notes` is a promise. Without `loadHum`, the user is still humming and nothing can be played. */
export function matchCard(sparseMatch, notes, { heard, typed }, loadHum) {
  const match = { ...ZEROS, ...sparseMatch };
  const { song, startSeconds, endSeconds } = match;
  const card = fromTemplate("match-template");
  const part = (name) => card.querySelector(`.${name}`);

  card.dataset.path = part("title").title = song.path;
  card.style.setProperty("--confidence", match.confidence);
  part("title").textContent = song.title;
  part("artist").textContent = song.artist ?? "";
  const key = typed ? "" : `, hummed ${keyWords(match.keyShiftSemitones)}`;
  part("place").textContent =
    `${clock(startSeconds)} to ${clock(endSeconds)}${song.isRecording ? " in the recording" : ""}${key}`;
  part("confidence").textContent = match.confidenceWords;
  showLink(part("link"), song.link);
  const theirs = playsItself(song) ? "Recording" : "Passage";
  part("play-passage").setAttribute("aria-label", `Play the ${theirs.toLowerCase()} of ${song.title}`);
  part("play-passage").querySelector("span").textContent = theirs;
  const yours = typed ? "notes" : "hum";
  part("play-hum").setAttribute("aria-label", `Play your ${yours} over ${song.title}`);
  part("play-hum").querySelector("span").textContent = `Your ${yours}`;
  part("play-hum").hidden = Boolean(typed && !heard); // a contour has no pitches

  showVersions(part("versions"), loadHum ? match.versions : []);

  let movePlayhead = () => {};
  notes.then((notes) => {
    const count = notesBetween(notes, startSeconds, endSeconds).length;
    if (!count) return part("roll").remove();
    const drawnOver = heard ? `, with your ${yours} drawn over them` : "";
    part("roll").setAttribute("aria-label", `Piano roll of the passage's ${count} notes${drawnOver}`);
    movePlayhead = drawPianoRoll(part("roll"), match, notes, heard, { anyOctave: Boolean(typed) });
  });

  part("play-passage").disabled = part("play-hum").disabled = !loadHum;
  playOnClick(part("play-passage"), song.title, passageSound(match, notes), (seconds) => movePlayhead(seconds));
  playOnClick(part("play-hum"), `your ${yours}`, humSound(match.alignment, loadHum), (seconds) =>
    movePlayhead(seconds === null ? null : songSecondsAt(match.alignment, seconds)),
  );
  return card;
}

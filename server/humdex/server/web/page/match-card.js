// One match: its words, its piano roll and its play buttons.

import { getNotes } from "./api.js";
import { fromTemplate } from "./dom.js";
import { drawPianoRoll, notesBetween, songSecondsAt } from "./piano-roll.js";
import { playOnClick } from "./player.js";
import { KEYBOARD, renderNotes } from "./synth.js";

const ZEROS = { confidence: 0, startSeconds: 0, endSeconds: 0, keyShiftSemitones: 0 };

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function keyWords(shiftSemitones) {
  const steps = Math.round(Math.abs(shiftSemitones));
  if (!steps) return "in the song's key";
  return `${steps} semitone${steps > 1 ? "s" : ""} ${shiftSemitones > 0 ? "higher" : "lower"}`;
}

/** Links come from strangers' files, so only a web address can be followed. Anything else is shown as text. */
function showLink(anchor, link = "") {
  const address = /^https?:\/\//i.test(link) && URL.canParse(link) ? new URL(link) : null;
  anchor.textContent = address?.host ?? link;
  if (address) anchor.href = address.href;
}

function versionRow({ song, melody, startSeconds = 0, endSeconds = 0 }) {
  const row = fromTemplate("song-template");
  row.querySelector(".title").textContent = song.artist ? `${song.title} (${song.artist})` : song.title;
  row.querySelector(".artist").textContent = row.title = song.path;
  playOnClick(row.querySelector("button"), async () =>
    renderNotes(notesBetween(await getNotes(song.path, melody), startSeconds, endSeconds), KEYBOARD),
  );
  return row;
}

function showVersions(details, versions = []) {
  if (!versions.length) return details.remove();
  details.querySelector("summary").textContent = `${versions.length} more version${versions.length > 1 ? "s" : ""}`;
  details.querySelector("ul").append(...versions.map(versionRow));
}

/** `loadHum` resolves to the query's sound. While it is null, the user is still humming and nothing can be played. */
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
  part("place").textContent = `${clock(startSeconds)} to ${clock(endSeconds)}${key}`;
  part("confidence").textContent = match.confidenceWords;
  showLink(part("link"), song.link);
  part("play-passage").setAttribute("aria-label", `Play the passage of ${song.title}`);
  const yours = typed ? "notes" : "hum";
  part("play-hum").setAttribute("aria-label", `Play your ${yours} over ${song.title}`);
  part("play-hum").querySelector("span").textContent = `Your ${yours}`;
  part("play-hum").hidden = Boolean(typed && !heard); // a contour has no pitches

  showVersions(part("versions"), loadHum ? match.versions : []);

  const passage = notesBetween(notes, startSeconds, endSeconds);
  part("play-passage").disabled = part("play-hum").disabled = !loadHum || !passage.length;
  if (!passage.length) {
    part("roll").remove();
    return card;
  }
  part("roll").setAttribute(
    "aria-label",
    `Piano roll of the passage's ${passage.length} notes${heard ? `, with your ${yours} drawn over them` : ""}`,
  );
  const movePlayhead = drawPianoRoll(part("roll"), match, notes, heard, { anyOctave: Boolean(typed) });
  const follow = (toSongSeconds) => (seconds) => movePlayhead(seconds === null ? null : toSongSeconds(seconds));
  playOnClick(
    part("play-passage"),
    () => renderNotes(passage, KEYBOARD),
    follow((seconds) => passage[0].onsetSeconds + seconds),
  );
  playOnClick(
    part("play-hum"),
    loadHum,
    follow((seconds) => songSecondsAt(match.alignment, seconds)),
  );
  return card;
}

// The ranking, while the user hums and when it is final.

import { getNotes } from "./api.js";
import { byId } from "./dom.js";
import { matchCard } from "./match-card.js";
import { state } from "./state.js";

// The terminal's result_table.py draws the same line.
const LEAST_CONFIDENCE_SHOWN = 0.05;
const HEADINGS = { interim: "So far", old: "Earlier search", unlikely: "Nearest songs", found: "Best matches" };

const section = byId("results");
const moreButton = byId("more-matches");
const melodies = new Map();
let drawn = null;

/** A melody that cannot be fetched costs its match the piano roll, and nothing more. */
function notesOf({ song, melody }, generation) {
  const key = JSON.stringify([generation, song.path, melody]);
  if (!melodies.has(key)) {
    const forget = () => (melodies.delete(key), []);
    melodies.set(key, getNotes(song.path, melody).catch(forget));
  }
  return melodies.get(key);
}

/** The matches up to the last that has a chance. If none is likely, all are worth reading as the nearest guesses. */
function countWorthReading({ matches = [], advice }) {
  if (advice) return matches.length;
  return Math.max(1, 1 + matches.findLastIndex((match) => match.confidence >= LEAST_CONFIDENCE_SHOWN));
}

function drawAnswer({ ranking, loadHum, remark = "" }) {
  const { matches = [], advice = "", heard, typed, indexGeneration } = ranking;
  const card = (match) => matchCard(match, notesOf(match, indexGeneration), ranking, loadHum);
  section.classList.toggle("unlikely", Boolean(loadHum && advice));
  byId("results-reading").textContent = typed ? `${typed.reading}\n${typed.fit ?? ""}` : "";
  byId("legend-you").textContent = typed ? "Your notes" : "Your hum";
  byId("legend-you").hidden = Boolean(typed && !heard);
  byId("results-summary").textContent = loadHum ? `${remark} ${advice}`.trim() : "";

  const count = countWorthReading(ranking);
  const rest = matches.slice(count);
  byId("matches").replaceChildren(...matches.slice(0, count).map(card));
  moreButton.hidden = !loadHum || !rest.length;
  moreButton.textContent = `Show ${rest.length} unlikely song${rest.length > 1 ? "s" : ""}`;
  moreButton.onclick = () => {
    const cards = rest.map(card);
    byId("matches").append(...cards);
    cards[0].querySelector("button").focus();
    moreButton.hidden = true;
  };
  if (loadHum) melodies.clear();
}

export function drawResults(changed) {
  if (!changed("interim", "answer", "answerIsOld")) return;
  const shown = state.interim ?? state.answer;
  section.hidden = !shown;
  if (!shown) return;
  const kind = state.interim ? "interim" : state.answerIsOld ? "old" : shown.ranking.advice ? "unlikely" : "found";
  section.dataset.state = kind;
  byId("results-heading").textContent = HEADINGS[kind];
  if (shown !== drawn) drawAnswer((drawn = shown));
}

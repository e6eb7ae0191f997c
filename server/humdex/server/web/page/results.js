// The ranking, while the user hums and when it is final.

import { getNotes } from "./api.js";
import { byId } from "./dom.js";
import { matchCard } from "./match-card.js";

const section = byId("results");
const melodies = new Map();
let newest = null;

/** A melody that cannot be fetched costs its match the piano roll, and nothing more. */
function notesOf({ song, melody }, generation) {
  const key = JSON.stringify([generation, song.path, melody]);
  if (!melodies.has(key)) {
    const forget = () => (melodies.delete(key), []);
    melodies.set(key, getNotes(song.path, melody).catch(forget));
  }
  return melodies.get(key);
}

export function clearResults() {
  newest = null;
  melodies.clear();
  section.hidden = true;
}

/** Shows a SearchResponse. It is final when `loadHum` is given. `remark` says where the query came from. */
export async function showResults(ranking, { loadHum = null, remark = "" } = {}) {
  newest = ranking;
  const { matches = [], advice = "", heard, typed, indexGeneration } = ranking;
  const notes = await Promise.all(matches.map((match) => notesOf(match, indexGeneration)));
  if (newest !== ranking) return;

  const state = !loadHum ? "interim" : advice ? "unlikely" : "found";
  section.dataset.state = state;
  section.hidden = false;
  byId("results-heading").textContent = { interim: "So far", unlikely: "Nearest songs", found: "Best matches" }[state];
  byId("results-reading").textContent = typed ? `${typed.reading}\n${typed.fit ?? ""}` : "";
  byId("legend-you").textContent = typed ? "Your notes" : "Your hum";
  byId("legend-you").hidden = Boolean(typed && !heard);
  byId("results-summary").textContent = loadHum ? `${remark} ${advice}`.trim() : "";
  byId("matches").replaceChildren(...matches.map((match, rank) => matchCard(match, notes[rank], ranking, loadHum)));
  if (loadHum) {
    byId("results-heading").focus({ preventScroll: true });
    byId("matches").firstElementChild?.scrollIntoView({ block: "nearest" });
  }
}

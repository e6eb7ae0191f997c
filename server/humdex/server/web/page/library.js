// The collection's titles, to browse, filter and hear.

import { getNotes, listSongs } from "./api.js";
import { byId, fromTemplate } from "./dom.js";
import { excerpt } from "./excerpt.js";
import { showProblem } from "./notice.js";
import { playOnClick } from "./player.js";
import { KEYBOARD, renderNotes } from "./synth.js";

const PAGE_SONGS = 24;
const TYPING_PAUSE_MS = 150;

const list = byId("songs");
let requests = 0;
let typing;

function songRow({ path, title, artist = "", lyricsLine = "" }) {
  const row = fromTemplate("song-template");
  row.title = path;
  row.querySelector(".title").textContent = title;
  row.querySelector(".artist").textContent = artist;
  row.querySelector(".lyrics").textContent = lyricsLine;
  playOnClick(row.querySelector("button"), async () => renderNotes(excerpt(await getNotes(path), 0), KEYBOARD));
  return row;
}

/** Shows the songs from `offset` on, after those before it. */
export async function loadLibrary(offset = 0) {
  const request = ++requests;
  const filter = byId("filter").value.trim();
  const { songs, total } = await listSongs({ filter, offset, limit: PAGE_SONGS });
  if (request !== requests) return;

  list.replaceChildren(...[...list.children].slice(0, offset), ...songs.map(songRow));
  if (offset) list.children[offset]?.querySelector("button").focus();
  const count = `${total ? total.toLocaleString("en") : "No"} song${total === 1 ? "" : "s"}`;
  byId("song-count").textContent = filter ? `${count} found` : count;
  byId("more-songs").hidden = list.children.length >= total;
  byId("library").hidden = false;
}

byId("more-songs").onclick = () => loadLibrary(list.children.length).catch(showProblem);
byId("selection").onchange = () => loadLibrary().catch(showProblem);
byId("filter").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => loadLibrary().catch(showProblem), TYPING_PAUSE_MS);
};

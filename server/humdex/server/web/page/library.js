// The collection's titles, to browse, filter and hear.

import { getInfo, listSongs, serverInfo } from "./api.js";
import { byId, fromTemplate } from "./dom.js";
import { playOnClick } from "./player.js";
import { offerMenus, selection } from "./selection.js";
import { pause } from "./signals.js";
import { openingSound } from "./song-sound.js";
import { start, state } from "./state.js";

const PAGE_SONGS = 24;
const TYPING_PAUSE_MS = 150;

const list = byId("songs");
let firstDrawn = null;

/** Lists what the controls ask for now. With `more`, the list grows, if it still is that one. */
export function loadLibrary({ more = false, pauseMs = 0 } = {}) {
  return start({
    lane: "list",
    place: byId(more ? "more-songs" : "filter"),
    async run({ signal }) {
      await pause(pauseMs, signal);
      if (!state.listing) offerMenus(serverInfo ?? (await getInfo(signal)));
      const filter = byId("filter").value.trim();
      const query = JSON.stringify([filter, selection()]);
      const page = (offset) => listSongs({ filter, offset, limit: PAGE_SONGS }, signal);
      if (more && state.listing.query === query) {
        const { songs, total } = await page(state.listing.songs.length);
        // Another total means that the server has loaded another index since.
        if (total === state.listing.total)
          return { listing: { ...state.listing, songs: state.listing.songs.concat(songs) } };
      }
      return { listing: { query, filter, ...(await page(0)) } };
    },
  });
}

function songRow(song) {
  const { path, title, artist = "", lyricsLine = "" } = song;
  const row = fromTemplate("song-template");
  row.title = path;
  row.querySelector(".title").textContent = title;
  row.querySelector(".artist").textContent = artist;
  row.querySelector(".lyrics").textContent = lyricsLine;
  playOnClick(row.querySelector("button"), title, openingSound(song));
  return row;
}

export function drawLibrary(changed) {
  if (!changed("listing") || !state.listing) return;
  const { songs, total, filter } = state.listing;
  if (songs[0] !== firstDrawn) list.replaceChildren();
  firstDrawn = songs[0];
  const added = songs.slice(list.children.length).map(songRow);
  list.append(...added);
  if (document.activeElement === byId("more-songs")) added[0]?.querySelector("button").focus();
  const count = `${total ? total.toLocaleString("en") : "No"} song${total === 1 ? "" : "s"}`;
  byId("song-count").textContent = filter ? `${count} found` : count;
  byId("more-songs").hidden = songs.length >= total;
  byId("library").hidden = false;
}

byId("more-songs").onclick = () => loadLibrary({ more: true });
byId("selection").onchange = () => loadLibrary();
byId("filter").oninput = () => loadLibrary({ pauseMs: TYPING_PAUSE_MS });

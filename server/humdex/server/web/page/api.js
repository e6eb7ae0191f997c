// The server's HTTP calls. Answers are protobuf's JSON mapping, which leaves out zeros and empty lists.

import { Problem } from "./problem.js";
import { selection } from "./selection.js";
import { tokenBytes } from "./token.js";

const MATCHES_SHOWN = 5;
// The server's limit, repeated because a browser uploads all of a file before it reads the refusal.
const MOST_FILE_BYTES = 64 * 2 ** 20;
const LOOKUP_TIMEOUT_MS = 15_000;
const UPLOAD_TIMEOUT_MS = 180_000;

/** What every search of the page asks for. */
export const searchOptions = () => ({ limit: MATCHES_SHOWN, onePerTune: true, ...selection() });

const queryString = (parameters) =>
  new URLSearchParams(Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((one) => [name, one])));

async function call(name, parameters, { body, type } = {}) {
  const headers = new Headers();
  if (tokenBytes()) headers.set("Authorization", `Bearer ${tokenBytes()}`);
  if (type) headers.set("Content-Type", type);
  const signal = AbortSignal.timeout(body ? UPLOAD_TIMEOUT_MS : LOOKUP_TIMEOUT_MS);
  let response, answer;
  try {
    response = await fetch(`v1/${name}?${queryString(parameters)}`, {
      method: body ? "POST" : "GET",
      headers,
      body,
      signal,
    });
    answer = await response.json();
  } catch {
    throw Problem.serverGone();
  }
  if (response.ok) return answer;
  throw answer.error?.details ? Problem.fromStatus(answer.error) : Problem.serverGone();
}

export async function searchFile(file) {
  if (file.size > MOST_FILE_BYTES) {
    throw new Problem("TOO_LARGE", `This file is over ${MOST_FILE_BYTES / 2 ** 20} MiB. Cut it down to the humming.`);
  }
  // A dropped folder would fail inside `fetch`, where it looks like a lost connection.
  const firstByte = file.slice(0, 1).arrayBuffer();
  if (!(await firstByte.catch(() => null))?.byteLength) {
    throw new Problem("UNDECODABLE", "This is an empty file, a folder, or a file that cannot be read.");
  }
  const type = /\.(midi?|kar|rmi)$/i.test(file.name) ? "audio/midi" : "application/octet-stream";
  return call("search", searchOptions(), { body: file, type });
}

export const searchNotes = (notesText) =>
  call("search", searchOptions(), { body: JSON.stringify({ notesText }), type: "application/json" });

export async function listSongs(parameters) {
  return { songs: [], total: 0, ...(await call("songs", { ...parameters, ...selection() })) };
}

export const getInfo = () => call("info", {});

export async function getNotes(path, melody = 0) {
  const { notes = [] } = await call("melody", { path, melody });
  return notes.map((note) => ({ semitones: 0, onsetSeconds: 0, durationSeconds: 0, ...note }));
}

// The server's HTTP calls. Answers are protobuf's JSON mapping, which leaves out zeros and empty lists.

import { Problem } from "./problem.js";
import { selection } from "./selection.js";
import { onAbort } from "./signals.js";
import { tokenBytes } from "./token.js";

const MOST_MATCHES = 5;
// The server's limit, repeated because a browser uploads all of a file before it reads the refusal.
const MOST_FILE_BYTES = 64 * 2 ** 20;
const LOOKUP_TIMEOUT_MS = 15_000;
const TRANSFER_TIMEOUT_MS = 180_000;

/** The latest GetInfoResponse. */
export let serverInfo = null;

/** What every search of the page asks for. */
export const searchOptions = () => ({ limit: MOST_MATCHES, onePerTune: true, ...selection() });

const queryString = (parameters) =>
  new URLSearchParams(
    Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((one) => [name, one])),
  );

async function call(name, parameters, signal, { body, type, givesAudio } = {}) {
  const headers = new Headers();
  if (tokenBytes()) headers.set("Authorization", `Bearer ${tokenBytes()}`);
  if (type) headers.set("Content-Type", type);
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), body || givesAudio ? TRANSFER_TIMEOUT_MS : LOOKUP_TIMEOUT_MS);
  if (signal) onAbort(signal, () => request.abort());
  let response, answer;
  try {
    response = await fetch(`v1/${name}?${queryString(parameters)}`, {
      method: body ? "POST" : "GET",
      headers,
      body,
      signal: request.signal,
    });
    answer = await (givesAudio && response.ok ? response.arrayBuffer() : response.json());
  } catch {
    throw Problem.serverGone();
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return answer;
  throw answer.error?.details ? Problem.fromStatus(answer.error) : Problem.serverGone();
}

/** `timing` may hold the metronome's `tempoBpm` and `firstBeatSeconds`. */
export async function searchFile(file, signal, timing = {}) {
  if (file.size > MOST_FILE_BYTES) {
    throw new Problem("TOO_LARGE", `This file is over ${MOST_FILE_BYTES / 2 ** 20} MiB. Cut it down to the humming.`);
  }
  // A dropped folder would fail inside `fetch`, where it looks like a lost connection.
  const firstByte = file.slice(0, 1).arrayBuffer();
  if (!(await firstByte.catch(() => null))?.byteLength) {
    throw new Problem("UNDECODABLE", "This is an empty file, a folder, or a file that cannot be read.");
  }
  return call("search", { ...searchOptions(), ...timing }, signal, { body: file, type: "application/octet-stream" });
}

export const searchNotes = (notesText, signal) =>
  call("search", searchOptions(), signal, { body: JSON.stringify({ notesText }), type: "application/json" });

export async function listSongs(parameters, signal) {
  return { songs: [], total: 0, ...(await call("songs", { ...parameters, ...selection() }, signal)) };
}

export const getInfo = async (signal) => (serverInfo = await call("info", {}, signal));

export async function getNotes(path, melody = 0, signal = null) {
  const { notes = [] } = await call("melody", { path, melody }, signal);
  return notes.map((note) => ({ semitones: 0, onsetSeconds: 0, durationSeconds: 0, ...note }));
}

/** The bytes of an audio file. */
export const getRecording = (path, startSeconds, seconds, signal) =>
  call("recording", { path, start_seconds: startSeconds, seconds }, signal, { givesAudio: true });

// Records a source of audio, and streams it to the server, until the server, the user or the source says to stop.

import { getInfo, searchOptions } from "./api.js";
import { energy } from "./audio.js";
import { onAbort } from "./signals.js";
import { openStream } from "./stream.js";

export const LISTENING = "Listening…";
// The server ends a hum well before this. It is for a microphone that nobody hums into.
const LONGEST_SECONDS = 45;
// With no stream there is nobody to say that the answer is sure, so recording lasts as long as a hum needs to.
const UNSTREAMED_SECONDS = 12;

const levelDbfs = (samples) => 10 * Math.log10(energy(samples) / samples.length);

/**
 * A source has `start(onAudio, onEnd)`, which returns its StreamConfig, and `close()`. Resolves to that `config`, the
 * `chunks` of audio and the final `ranking`. Recording goes on if the stream breaks or never opens, as Safari's does
 * not behind a certificate that was clicked through. There is then no ranking.
 */
export async function listen(source, status, { signal, show }) {
  signal.throwIfAborted();
  const chunks = [];
  let seconds = 0;
  let heard = { semitones: [] };
  let microphoneProblem = "";
  let hasStopped = false;
  let stop, fail;
  const stopped = new Promise((resolve, reject) => ([stop, fail] = [resolve, reject]));
  onAbort(signal, stop);

  function onAudio(samples) {
    if (!samples.length) return;
    chunks.push(samples);
    stream.sendAudio(samples);
    seconds += samples.length / (config.format.channels ?? 1) / config.format.sampleRateHz;
    const leftSeconds = (stream.isOpen() ? LONGEST_SECONDS : UNSTREAMED_SECONDS) - seconds;
    if (leftSeconds <= 0) return stop();
    show({ levelDbfs: levelDbfs(samples) });
    if (!stream.isOpen() && seconds > 1) show({ progress: `${Math.ceil(leftSeconds)} s left` });
  }

  function onUpdate({ heard: newest = {}, ...update }) {
    if (hasStopped) return;
    heard = { ...heard, ...newest, semitones: heard.semitones.concat(newest.semitones ?? []) };
    show({ heard });
    if (microphoneProblem !== (update.microphoneProblem ?? "")) {
      microphoneProblem = update.microphoneProblem ?? "";
      show({ status: microphoneProblem || LISTENING });
    }
    if (update.ranking?.matches) {
      const { advice, matches } = update.ranking;
      const progress = advice ? "Keep going" : `So far: ${matches[0].song.title}`;
      show({ progress, interim: { ranking: { heard, ...update.ranking } } });
    }
    if (update.stop) stop();
  }

  const config = source.start(onAudio, stop);
  const stream = openStream({ ...config, ...searchOptions() }, onUpdate, signal);
  stream.ranking.catch((problem) => {
    if (!problem.isPassing) fail(problem);
    // Nobody should hum a whole tune to learn that the server was never there.
    else if (!heard.semitones.length) getInfo(signal).catch(fail);
  });
  show({ phase: "listening", status, heard, stop });
  try {
    await stopped;
    hasStopped = true;
    show({ phase: "finishing", status: "Searching…", progress: "" });
  } finally {
    await source.close();
  }
  signal.throwIfAborted();
  if (!chunks.length) return { config, chunks };

  try {
    return { config, chunks, ranking: { heard, ...(await stream.finish()) } };
  } catch (problem) {
    if (problem.isPassing) return { config, chunks };
    if (problem.reason === "NO_PITCH_HEARD" && microphoneProblem) problem.message = microphoneProblem;
    throw problem;
  }
}

// Streams a source of audio to the server until the server, the user or the source says to stop.

import { searchOptions } from "./api.js";
import { audioBuffer } from "./audio-context.js";
import { openStream } from "./stream.js";

// The server ends a hum well before this. It is for a microphone that nobody hums into.
const LONGEST_SECONDS = 45;

/**
 * A source has `start(onAudio, onEnd)`, which returns its StreamConfig, and `close()`.
 * `stopPressed` is a promise. Returns the final SearchResponse and the audio that was sent.
 */
export async function listen(source, { stopPressed, onUpdate, onStart, onStop }) {
  let stop, stream, config;
  const stopped = new Promise((resolve) => (stop = resolve));
  const chunks = [];
  try {
    stream = await openStream((update) => {
      onUpdate(update);
      if (update.stop || update.receivedSeconds >= LONGEST_SECONDS) stop();
    });
    config = source.start((samples) => {
      chunks.push(samples);
      stream.sendAudio(samples);
    }, stop);
    stream.configure({ ...config, ...searchOptions() });
    onStart();
    await Promise.race([stopped, stopPressed, stream.ranking]);
  } finally {
    await source.close();
  }
  onStop();
  stream.finish();
  const { sampleRateHz, channels } = config.format;
  return { ranking: await stream.ranking, audio: audioBuffer(chunks, sampleRateHz, channels) };
}

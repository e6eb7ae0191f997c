// The microphone, as a source of audio for `listen`.

import { audioContext } from "./audio.js";
import { startMetronome } from "./metronome.js";
import { Problem } from "./problem.js";
import { onAbort } from "./signals.js";

// Voice processing takes a held note for noise and turns it down.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
// Asked for mono, a browser adds a stereo microphone's channels up, and in opposite phase they cancel.
const WANTED = { ...UNPROCESSED, channelCount: { ideal: 2 } };
const MEANWHILE = "The example, a file and typed notes work without it.";
const FLUSH_TIMEOUT_MS = 500;

let worklet = null;
let workletTries = 0;

export function requireSecureContext() {
  if (isSecureContext) return;
  const message = `Browsers only give the microphone to pages on HTTPS or localhost. Start the server with --guests, or with a TLS certificate. ${MEANWHILE}`;
  throw new Problem("INSECURE_CONTEXT", message);
}

function problemOf({ name }) {
  if (name === "NotAllowedError" || name === "SecurityError") {
    return new Problem(
      "MICROPHONE_REFUSED",
      `Allow it for this page, with the icon beside the address, and press Hum again. ${MEANWHILE}`,
    );
  }
  if (name === "NotFoundError") return new Problem("NO_MICROPHONE", `Plug one in and press Hum again. ${MEANWHILE}`);
  return new Problem(
    "MICROPHONE_BUSY",
    `Another program may be using it. Close that one and press Hum again. ${MEANWHILE}`,
  );
}

/** A browser remembers that a module could not be fetched, so each try has an address of its own. */
function loadWorklet(context) {
  worklet ??= context.audioWorklet
    .addModule(new URL(`capture-worklet.js?${workletTries++}`, import.meta.url))
    .catch(() => {
      worklet = null;
      throw Problem.serverGone();
    });
  return worklet;
}

/** With `tempoBpm`, a bar is counted in first, and `onBeat` is told of each click as it sounds. */
export async function openMicrophone({ tempoBpm, onBeat }, signal) {
  requireSecureContext();
  const context = audioContext("play-and-record");
  await loadWorklet(context);
  signal.throwIfAborted();
  const media = await navigator.mediaDevices.getUserMedia({ audio: WANTED }).catch((error) => {
    throw problemOf(error);
  });
  const [track] = media.getAudioTracks();
  // A prompt cannot be withdrawn, so it may be answered long after the user has moved on.
  onAbort(signal, () => track.stop());
  signal.throwIfAborted();
  const input = context.createMediaStreamSource(media);
  // The channels are sent apart, and the server listens to the one that holds the tune.
  const channels = track.getSettings().channelCount === 1 ? 1 : 2;
  let metronome, capture, flushed;

  return {
    start(onAudio, onEnd) {
      const config = { format: { sampleRateHz: context.sampleRate, channels } };
      let startSeconds = 0;
      if (tempoBpm) {
        metronome = startMetronome(context, tempoBpm, onBeat);
        // People come in a little early, so the clip opens half a beat before the first one.
        const leadSeconds = 30 / tempoBpm;
        startSeconds = metronome.firstBeatSeconds - leadSeconds;
        const roundTripSeconds =
          context.baseLatency + (context.outputLatency ?? 0) + (track.getSettings().latency ?? 0);
        Object.assign(config, { tempoBpm, firstBeatSeconds: leadSeconds + roundTripSeconds });
      }
      capture = new AudioWorkletNode(context, "capture", {
        channelCount: channels,
        channelCountMode: "explicit",
        processorOptions: { channels, startFrame: Math.round(startSeconds * context.sampleRate) },
      });
      flushed = new Promise((resolve) => {
        capture.port.onmessage = ({ data }) => {
          onAudio(data.samples);
          if (data.last) resolve();
        };
      });
      // The node's output is silent. Some browsers only run nodes that lead to the speakers.
      input.connect(capture).connect(context.destination);
      track.onended = onEnd;
      return config;
    },

    async close() {
      metronome?.stop();
      if (capture) {
        capture.port.postMessage("stop");
        // A phone call suspends the audio thread, which then never answers.
        await Promise.race([flushed, new Promise((resolve) => setTimeout(resolve, FLUSH_TIMEOUT_MS))]);
        capture.port.onmessage = null;
        capture.disconnect();
      }
      input.disconnect();
      track.stop();
    },
  };
}

// One streamed search, over a WebSocket.

import { toInt16 } from "./audio.js";
import { Problem } from "./problem.js";
import { onAbort } from "./signals.js";
import { tokenBytes } from "./token.js";

// A network that drops away closes nothing, so only the lack of answers shows it.
const PATIENCE_MS = 15_000;

/** Browsers cannot add a header to a WebSocket, so the token travels as a subprotocol, in base64url. */
function subprotocols() {
  const encoded = btoa(tokenBytes()).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return encoded ? ["humdex.v1", `bearer.${encoded}`] : ["humdex.v1"];
}

/**
 * Audio that is sent before the socket opens waits for it. `onUpdate` gets each StreamSearchResponse, and `ranking` is
 * a promise of the final SearchResponse, which is rejected with a Problem if the search fails at any point.
 */
export function openStream(config, onUpdate, signal) {
  const socket = new WebSocket(new URL("v1/stream", location.href).href.replace(/^http/, "ws"), subprotocols());
  const isOpen = () => socket.readyState === WebSocket.OPEN;
  const unsent = [JSON.stringify({ config })];
  const flush = () => isOpen() && unsent.splice(0).forEach((data) => socket.send(data));
  socket.onopen = flush;

  let watchdog;
  const ranking = new Promise((resolve, reject) => {
    const gone = () => reject(Problem.serverGone());
    onAbort(signal, () => reject(signal.reason));
    watchdog = setTimeout(gone, PATIENCE_MS);
    socket.onclose = gone;
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(gone, PATIENCE_MS);
      const update = JSON.parse(data);
      if (update.error) return reject(Problem.fromStatus(update.error));
      onUpdate(update);
      if (update.final) resolve(update.ranking ?? {});
    };
  }).finally(() => {
    clearTimeout(watchdog);
    socket.close();
  });

  return {
    ranking,
    isOpen,
    sendAudio(samples) {
      unsent.push(toInt16(samples));
      flush();
    },
    /** A socket that has not opened by now is not waited for. */
    finish() {
      if (isOpen()) socket.send("");
      else socket.close();
      return ranking;
    },
  };
}

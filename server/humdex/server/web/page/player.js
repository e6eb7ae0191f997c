// Plays one sound at a time, and shows a way to stop it that stays when its own button has gone.

import { audioContext } from "./audio.js";
import { byId, setIcon } from "./dom.js";
import { onAbort } from "./signals.js";
import { cancel, start, state } from "./state.js";

let pressed = null;

/**
 * Makes `button` start and stop a sound. `load({context, signal})` resolves to its AudioBuffer, `buffer`, the time at
 * which that starts, `fromSeconds`, and perhaps a better `title`. `onProgress` is given the time on every frame, and
 * null at the end.
 */
export function playOnClick(button, title, load, onProgress) {
  async function run({ signal, show }) {
    const context = audioContext("playback");
    show({ sound: { button, title } });
    const sound = await load({ context, signal });
    if (!sound || signal.aborted) return;
    if (sound.title) show({ sound: { button, title: sound.title } });

    const node = new AudioBufferSourceNode(context, { buffer: sound.buffer });
    node.connect(context.destination);
    node.start();
    onAbort(signal, () => node.stop());
    const zeroSeconds = context.currentTime - sound.fromSeconds;
    function follow() {
      onProgress(signal.aborted ? null : context.currentTime - zeroSeconds);
      if (!signal.aborted) requestAnimationFrame(follow);
    }
    if (onProgress) follow();
    await new Promise((resolve) => (node.onended = resolve));
  }

  button.onclick = () => {
    if (state.sound?.button === button) cancel("sound");
    else start({ lane: "sound", place: button.closest("#matches, #songs"), needsPress: true, run });
  };
}

function showPressed(button, on) {
  button.setAttribute("aria-pressed", on);
  setIcon(button, on ? "stop" : "play");
}

export function drawPlayer(changed) {
  if (!changed("sound")) return;
  if (pressed) showPressed(pressed, false);
  pressed = state.sound?.button;
  if (pressed) showPressed(pressed, true);
  byId("now-playing").hidden = !state.sound;
  byId("now-playing").querySelector("bdi").textContent = state.sound?.title ?? "";
}

byId("now-playing").onclick = () => cancel("sound");

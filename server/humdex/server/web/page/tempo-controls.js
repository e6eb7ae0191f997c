// The metronome's switch, slider, tap button and beat lights.

import { byId } from "./dom.js";
import { BEATS_PER_BAR } from "./metronome.js";
import { isRecording, state } from "./state.js";

const TAPS_AVERAGED = 6;
const NEW_TAPPING_AFTER_MS = 2000;

const toggle = byId("metronome-on");
const slider = byId("tempo");
let tapsMs = [];

function show() {
  byId("tempo-controls").hidden = byId("beats").hidden = !toggle.checked;
  byId("tempo-text").textContent = `${slider.value} bpm`;
}

toggle.onchange = slider.oninput = show;
byId("tap").onclick = ({ timeStamp }) => {
  if (timeStamp - tapsMs.at(-1) > NEW_TAPPING_AFTER_MS) tapsMs = [];
  tapsMs = [...tapsMs, timeStamp].slice(-TAPS_AVERAGED);
  if (tapsMs.length > 1) slider.value = Math.round((60_000 * (tapsMs.length - 1)) / (timeStamp - tapsMs[0]));
  show();
};
show();

export const chosenTempoBpm = () => (toggle.checked ? slider.valueAsNumber : undefined);

export function drawMetronome(changed) {
  if (!changed("phase", "beat")) return;
  for (const control of [toggle, slider, byId("tap")]) control.disabled = isRecording();
  const lit = state.phase !== "listening" || state.beat === null ? -1 : (state.beat + BEATS_PER_BAR) % BEATS_PER_BAR;
  [...byId("beats").children].forEach((light, place) => light.classList.toggle("lit", place === lit));
}

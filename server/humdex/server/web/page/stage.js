// The large button, and what is shown around it: the status, the level and the pitch as it is heard.

import { byId, setIcon, setText } from "./dom.js";
import { pitchLine } from "./pitch-line.js";
import { largeButton } from "./searches.js";
import { state } from "./state.js";

const INVITATION = "Press, then hum, sing or whistle any part of a song.";
const LIVE_SECONDS = 8;
const LEAST_SPAN_SEMITONES = 12;
const QUIETEST_SHOWN_DBFS = -60;

const stage = byId("stage");
const drawing = byId("live-pitch");

function verdict({ matches: [best] = [], advice }) {
  return advice || !best ? "No likely match. Press to try again." : `${best.song.title}: ${best.confidenceWords}`;
}

export function drawStage(changed) {
  const { phase, status, progress, levelDbfs, heard, answer, answerIsOld } = state;
  const ranking = answerIsOld ? null : answer?.ranking;
  const listening = phase === "listening";
  const { label, icon } = largeButton();
  stage.dataset.state = phase;
  stage.style.setProperty("--level", listening ? Math.max(0, 1 - levelDbfs / QUIETEST_SHOWN_DBFS) : 0);
  setText(byId("record").querySelector("span"), label);
  if (changed("phase", "justStopped")) setIcon(byId("record"), icon);
  setText(byId("status"), status || (ranking ? verdict(ranking) : INVITATION));
  setText(byId("progress"), listening ? progress : "");
  if (phase === "idle" && document.activeElement === byId("cancel")) byId("record").focus({ preventScroll: true });
  byId("cancel").hidden = phase === "idle";
  if (changed("phase", "heard", "answer")) drawPitch(heard ?? ranking?.heard, listening);
}

/** Draws the whole track or, when `live`, its last seconds. With no track, the stage goes back to rest. */
function drawPitch(track, live) {
  const { semitones = [], framesPerSecond = 1 } = track ?? {};
  const seconds = semitones.length / framesPerSecond;
  const shownSeconds = live ? LIVE_SECONDS : seconds;
  const fromSeconds = Math.max(0, seconds - shownSeconds);
  const voiced = semitones.filter(Boolean).sort((a, b) => a - b);
  const [low, high] = [0.03, 0.97].map((share) => voiced[Math.floor(share * voiced.length)]);
  const span = 1.4 * Math.max(LEAST_SPAN_SEMITONES, high - low);
  const { width, height } = drawing.viewBox.baseVal;
  const x = (at) => (at < fromSeconds ? null : width * (0.05 + (0.9 * (at - fromSeconds)) / shownSeconds));
  const y = (pitch) => height * (0.5 - (pitch - (low + high) / 2) / span);
  drawing.querySelector(".hum").setAttribute("d", pitchLine(track, x, y));
  drawing.classList.toggle("in-use", live || voiced.length > 0);
}

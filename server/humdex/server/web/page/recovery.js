// Repeats the actions that failed for want of the server or its token, once it answers.

import { getInfo } from "./api.js";
import { Problem } from "./problem.js";
import { pause } from "./signals.js";
import { cancel, start, state, watch } from "./state.js";

const CHECK_EVERY_MS = 2000;

const mendable = () => state.failures.filter(({ problem }) => problem.isPassing || problem.needsToken);

function checkServer({ isAutomatic }) {
  start({
    lane: "contact",
    async run({ signal, show }) {
      show({ contact: isAutomatic ? "due" : "asked" });
      if (isAutomatic) await pause(CHECK_EVERY_MS, signal);
      const problem = await getInfo(signal).then(() => null, Problem.of);
      signal.throwIfAborted();
      if (problem) {
        const renewed = (failure) => (mendable().includes(failure) ? { action: failure.action, problem } : failure);
        return { failures: state.failures.map(renewed) };
      }
      for (const { action, wasAutomatic } of mendable()) {
        // What fails again while the server is well would otherwise be sent for ever.
        if (isAutomatic && wasAutomatic) continue;
        if (isAutomatic && action.needsPress) cancel(action.lane);
        else start(action, { isAutomatic });
      }
    },
  });
}

export const tryAgain = () => checkServer({ isAutomatic: false });

watch(() => {
  const isWaiting = state.failures.some(({ problem }) => problem.isPassing);
  if (isWaiting && state.contact === "none") checkServer({ isAutomatic: true });
});

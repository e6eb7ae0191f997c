// The page's state, and the only ways to change it. The other modules start actions here, and draw what is here.
//
// An action is { lane, place, needsPress, run }. Each lane runs one at a time, and a new one cancels the old.
// `run` gets a `signal`, which is aborted when the action ends for any reason, and `show`, which changes the state only
// until then. It may resolve to some last changes. If it fails, the notice appears after the element `place`, and the
// action is kept to be repeated. One that `needsPress` makes sound or records, so only the user may repeat it.

import { Problem } from "./problem.js";

// Recording can end by itself while a finger is on its way to Stop.
const LATE_STOP_MS = 1500;

/** For each lane, its part of the state while nothing runs in it. */
const AT_REST = {
  search: {
    phase: "idle", // "opening" a source, "listening" to it, "finishing" its search; or "searching" for a file or notes
    status: "",
    progress: "",
    heard: undefined,
    levelDbfs: -Infinity,
    beat: null,
    stop: null,
    interim: null,
    justStopped: false,
  },
  sound: { sound: null },
  list: {},
  contact: { contact: "none" }, // "due" shortly, or "asked" for by the user
};

export let state = {
  ...Object.assign({}, ...Object.values(AT_REST)),
  answer: null, // stays until there is another, so that no slip of the hand loses it
  answerIsOld: false,
  listing: null,
  failures: [], // each is { action, problem, wasAutomatic }, with the newest last
};

const running = new Map();
const watchers = [];
let drawn = {};
let lateStop;

export const isRecording = () => state.phase === "opening" || state.phase === "listening";

/** `watcher` is called after changes, with a function that says whether any of the named fields changed. */
export const watch = (watcher) => watchers.push(watcher);

function change(changes) {
  state = { ...state, ...changes };
  queueMicrotask(() => {
    const [before, after] = [drawn, state];
    if (before === after) return;
    drawn = after;
    for (const watcher of watchers) watcher((...names) => names.some((name) => before[name] !== after[name]));
  });
}

/** Ends what runs in a lane, and forgets what failed in it. */
export function cancel(lane) {
  running.get(lane)?.abort();
  change({ ...AT_REST[lane], failures: state.failures.filter(({ action }) => action.lane !== lane) });
}

export async function start(action, { isAutomatic = false } = {}) {
  const { lane } = action;
  cancel(lane);
  // The microphone must not hear the page's own sound.
  if (lane === "search") cancel("sound");
  if (lane === "sound" && isRecording()) cancel("search");

  const controller = new AbortController();
  const { signal } = controller;
  running.set(lane, controller);
  let lastChanges;
  try {
    lastChanges = await action.run({ signal, show: (changes) => signal.aborted || change(changes) });
  } catch (error) {
    if (signal.aborted) return;
    lastChanges = { failures: [...state.failures, { action, problem: Problem.of(error), wasAutomatic: isAutomatic }] };
  }
  if (signal.aborted) return;

  const justStopped = lane === "search" && state.phase === "finishing";
  controller.abort();
  change({ ...AT_REST[lane], ...lastChanges });
  if (justStopped) {
    change({ justStopped });
    clearTimeout(lateStop);
    lateStop = setTimeout(() => change({ justStopped: false }), LATE_STOP_MS);
  }
}

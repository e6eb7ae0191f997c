// Ties timers and devices to an AbortSignal.

/** Calls `release` when the signal is aborted, or now if it already is. */
export function onAbort(signal, release) {
  if (signal.aborted) release();
  else signal.addEventListener("abort", release);
}

/** Never resolves if the signal is aborted first. */
export const pause = (ms, signal) =>
  new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    onAbort(signal, () => clearTimeout(timer));
  });

// The four ways to search: the microphone, the example, a file and typed notes.
//
// An answer is { ranking, loadHum, remark }. `loadHum(context, fromSeconds, toSeconds)` gives that part of the query.

import { searchFile, searchNotes } from "./api.js";
import { audioBuffer, partOf, wavFile } from "./audio.js";
import { byId } from "./dom.js";
import { openExample } from "./example.js";
import { listen, LISTENING } from "./listen.js";
import { BEATS_PER_BAR } from "./metronome.js";
import { openMicrophone } from "./microphone.js";
import { cancel, start, state } from "./state.js";
import { renderPitchTrack } from "./synth.js";
import { chosenTempoBpm } from "./tempo-controls.js";

/** `find` resolves to an answer, or to nothing if there was nothing to search for. */
function search({ phase, status, place }, find) {
  return start({
    lane: "search",
    place: byId(place),
    needsPress: phase === "opening",
    async run(task) {
      task.show({ phase, status, answerIsOld: true });
      const answer = await find(task);
      return answer && { answer, answerIsOld: false };
    },
  });
}

async function findLive(source, status, task, remark) {
  const { config, chunks, ranking } = await listen(source, status, task);
  task.signal.throwIfAborted();
  if (!chunks.length) return null;
  const { format, ...timing } = config;
  const layout = [format.sampleRateHz, format.channels];
  const loadHum = (_, ...times) => partOf(audioBuffer(chunks, ...layout), ...times);
  if (ranking) return { ranking, loadHum, remark };
  // The upload is a search of its own, so that after a failure it is repeated, and the humming is not.
  return search({ phase: "finishing", status: "Searching…", place: "stage" }, async ({ signal }) => ({
    ranking: await searchFile(wavFile(chunks, ...layout), signal, timing),
    loadHum,
    remark,
  }));
}

const hum = () =>
  search({ phase: "opening", status: "Waiting for the microphone…", place: "stage" }, async (task) => {
    function onBeat(beat) {
      task.show({ beat });
      if (beat < 0) task.show({ progress: String(beat + BEATS_PER_BAR + 1) });
      if (beat === 0) task.show({ progress: "", status: LISTENING });
    }
    const tempoBpm = chosenTempoBpm();
    const microphone = await openMicrophone({ tempoBpm, onBeat }, task.signal);
    return findLive(microphone, tempoBpm ? "Come in after four clicks." : LISTENING, task);
  });

/** What the large button says and does now. */
export function largeButton() {
  if (state.phase === "opening") return { label: "Stop", icon: "stop", press: () => cancel("search") };
  if (state.phase === "listening") return { label: "Stop", icon: "stop", press: state.stop };
  if (state.phase === "finishing" || state.justStopped) return { label: "Done", icon: "done", press() {} };
  return { label: "Hum", icon: "microphone", press: hum };
}

export const tryExample = () =>
  search({ phase: "opening", status: "Choosing a song…", place: "other-sources" }, async (task) => {
    const example = await openExample(task.signal);
    return findLive(
      example,
      "Listening to the example…",
      task,
      `The example was a synthetic hum of “${example.title}”.`,
    );
  });

export const findFile = (file) =>
  search({ phase: "searching", status: `Searching for ${file.name}…`, place: "other-sources" }, async ({ signal }) => {
    const ranking = await searchFile(file, signal);
    // The server reads formats that a browser cannot play, MIDI among them.
    const loadHum = async (context, ...times) =>
      context.decodeAudioData(await file.arrayBuffer()).then(
        (whole) => partOf(whole, ...times),
        () => renderPitchTrack(ranking.heard, ...times),
      );
    return { ranking, loadHum };
  });

export const findNotes = (text) =>
  search({ phase: "searching", status: "Searching…", place: "notes-form" }, async ({ signal }) => {
    const ranking = await searchNotes(text, signal);
    return { ranking, loadHum: (_, ...times) => renderPitchTrack(ranking.heard, ...times) };
  });

// Clicks, placed on the audio clock so that a busy page cannot make them drift.

import { audioBuffer } from "./audio.js";

export const BEATS_PER_BAR = 4;
const START_DELAY_SECONDS = 0.15;
// Longer than the one second to which browsers slow a hidden tab's timers.
const LOOKAHEAD_SECONDS = 1.5;
const CLICK_SECONDS = 0.03;
const ATTACK_SECONDS = 0.002; // a sudden start would spread the sound down into the range of the voice
// Most of a click lies above the highest whistle, so that it hides no note when it leaks into the microphone.
// A headset whose microphone is open may play nothing over 3.4 kHz, so some lies below that.
const BANDS = [
  { lowHz: 5600, highHz: 11000, level: 1 },
  { lowHz: 500, highHz: 3400, level: 0.14 }, // if louder or narrower, its echo is heard as a whistle
];
const TONES_PER_BAND = 48;

/** A burst of many unrelated tones, which has no pitch to be taken for a note. Its peak is 1. */
export function clickSamples(sampleRate) {
  const samples = new Float32Array(Math.round(CLICK_SECONDS * sampleRate));
  const topHz = 0.48 * sampleRate;
  for (const { lowHz, highHz, level } of BANDS.filter((band) => band.lowHz < topHz)) {
    for (let tone = 0; tone < TONES_PER_BAND; tone++) {
      const hz = lowHz + ((tone + Math.random()) / TONES_PER_BAND) * (Math.min(highHz, topHz) - lowHz);
      const phase = Math.random();
      samples.forEach((_, i) => (samples[i] += level * Math.sin(2 * Math.PI * ((hz * i) / sampleRate + phase))));
    }
  }
  const attack = (i) => Math.sin((Math.PI / 2) * Math.min(i / (ATTACK_SECONDS * sampleRate), 1)) ** 2;
  const shaped = samples.map((sample, i) => sample * attack(i) * (1 - i / samples.length) ** 3);
  const peak = Math.max(...shaped.map(Math.abs));
  return shaped.map((sample) => sample / peak);
}

/** Counts in one bar, as beats -4 to -1, and goes on from beat 0, which falls at `firstBeatSeconds`. */
export function startMetronome(context, tempoBpm, onBeat) {
  const beatSeconds = 60 / tempoBpm;
  const firstBeatSeconds = context.currentTime + START_DELAY_SECONDS + BEATS_PER_BAR * beatSeconds;
  const buffer = audioBuffer([clickSamples(context.sampleRate)], context.sampleRate);
  const output = new GainNode(context);
  output.connect(context.destination);
  let scheduled = -BEATS_PER_BAR;
  let shown = -BEATS_PER_BAR - 1;

  function tick() {
    for (; firstBeatSeconds + scheduled * beatSeconds < context.currentTime + LOOKAHEAD_SECONDS; scheduled++) {
      const click = new AudioBufferSourceNode(context, { buffer });
      click.connect(new GainNode(context, { gain: scheduled % BEATS_PER_BAR ? 0.35 : 0.75 })).connect(output);
      click.start(firstBeatSeconds + scheduled * beatSeconds);
    }
    const sounding = Math.floor((context.currentTime - (context.outputLatency ?? 0) - firstBeatSeconds) / beatSeconds);
    if (sounding > shown) onBeat((shown = sounding));
  }

  tick();
  const timer = setInterval(tick, 15);
  return {
    firstBeatSeconds,
    stop() {
      clearInterval(timer);
      output.disconnect();
    },
  };
}

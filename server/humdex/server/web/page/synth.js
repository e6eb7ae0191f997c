// Turns notes, or a pitch track, into sound.

const SAMPLE_RATE_HZ = 24_000;
const LONGEST_SECONDS = 60;
const TAIL_SECONDS = 0.2;

/** `glideSeconds` is how slowly the pitch reaches a note, and `sustain` the level that a held note sinks to. */
export const KEYBOARD = { harmonics: [1, 0.45, 0.2, 0.12, 0.05], glideSeconds: 0.001, vibratoCents: 0, sustain: 0.25 };
export const VOICE = { harmonics: [1, 0.4, 0.15, 0.05], glideSeconds: 0.025, vibratoCents: 22, sustain: 0.8 };

const hertz = (semitones) => 440 * 2 ** ((semitones - 69) / 12);

/** Renders one oscillator, whose frequency and gain `perform` schedules. */
function render(seconds, { harmonics, vibratoCents }, perform) {
  const length = Math.ceil((Math.min(seconds, LONGEST_SECONDS) + TAIL_SECONDS) * SAMPLE_RATE_HZ);
  const context = new OfflineAudioContext(1, length, SAMPLE_RATE_HZ);
  const tone = new OscillatorNode(context, { periodicWave: new PeriodicWave(context, { imag: [0, ...harmonics] }) });
  const vibrato = new OscillatorNode(context, { frequency: 5.5 });
  const envelope = new GainNode(context, { gain: 0 });
  vibrato.connect(new GainNode(context, { gain: vibratoCents })).connect(tone.detune);
  tone.connect(envelope).connect(context.destination);
  perform(tone.frequency, envelope.gain);
  tone.start();
  vibrato.start();
  return context.startRendering();
}

/** The sound starts with the first note. */
export function renderNotes(notes, timbre) {
  const zeroSeconds = notes[0].onsetSeconds;
  const last = notes.at(-1);
  return render(last.onsetSeconds + last.durationSeconds - zeroSeconds, timbre, (frequency, gain) => {
    frequency.value = hertz(notes[0].semitones);
    for (const { semitones, onsetSeconds, durationSeconds } of notes) {
      const start = onsetSeconds - zeroSeconds;
      frequency.setTargetAtTime(hertz(semitones), start, timbre.glideSeconds);
      gain.setTargetAtTime(0.4, start, 0.008);
      gain.setTargetAtTime(0.4 * timbre.sustain, start + Math.min(0.05, durationSeconds / 2), 0.35);
      gain.setTargetAtTime(0, start + Math.max(0.85 * durationSeconds, durationSeconds - 0.06), 0.015);
    }
  });
}

/** The part of a pitch track between two times. */
export function renderPitchTrack({ semitones: whole, framesPerSecond }, fromSeconds, toSeconds) {
  const semitones = whole.slice(fromSeconds * framesPerSecond, toSeconds * framesPerSecond);
  return render(semitones.length / framesPerSecond, VOICE, (frequency, gain) => {
    semitones.slice(0, LONGEST_SECONDS * framesPerSecond).forEach((pitch, frame) => {
      if (pitch) frequency.setValueAtTime(hertz(pitch), frame / framesPerSecond);
      gain.setTargetAtTime(pitch ? 0.35 : 0, frame / framesPerSecond, 0.008);
    });
  });
}

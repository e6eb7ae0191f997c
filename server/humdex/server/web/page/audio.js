// The page's one audio clock, and audio in the forms that the browser and the server take.

let context;

/**
 * Browsers only let the clock run after a click or a key, so it is made on first use. `use` is "playback" or
 * "play-and-record". Unless told one of these, iOS mutes the page when the ringer is off. Told the first, it refuses
 * the microphone.
 */
export function audioContext(use) {
  if (navigator.audioSession) navigator.audioSession.type = use;
  // Larger buffers drop less of a hum on a busy device, and the metronome allows for their delay.
  context ??= new AudioContext({ latencyHint: "playback" });
  context.resume();
  return context;
}

/** Joins chunks of interleaved samples. */
export function audioBuffer(chunks, sampleRate, channels = 1) {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0) / channels;
  const buffer = new AudioBuffer({ length: Math.max(1, length), sampleRate, numberOfChannels: channels });
  for (let channel = 0; channel < channels; channel++) {
    const samples = buffer.getChannelData(channel);
    let frame = 0;
    for (const chunk of chunks) {
      for (let place = channel; place < chunk.length; place += channels) samples[frame++] = chunk[place];
    }
  }
  return buffer;
}

export const energy = (samples) => samples.reduce((sum, sample) => sum + sample * sample, 0);

/** A mono copy of the part between two times. Channels in opposite phase would cancel, so it is the loudest one. */
export function partOf(buffer, fromSeconds, toSeconds) {
  const frames = [fromSeconds, toSeconds].map((seconds) => Math.round(seconds * buffer.sampleRate));
  const channels = Array.from({ length: buffer.numberOfChannels }, (_, i) =>
    buffer.getChannelData(i).subarray(...frames),
  );
  return audioBuffer([channels.reduce((best, next) => (energy(next) > energy(best) ? next : best))], buffer.sampleRate);
}

export const toInt16 = (samples) =>
  Int16Array.from(samples, (sample) => Math.round(32767 * Math.max(-1, Math.min(1, sample))));

/** A 16-bit WAV file of chunks of interleaved samples. */
export function wavFile(chunks, sampleRate, channels = 1) {
  const data = new Blob(chunks.map(toInt16));
  const frameBytes = 2 * channels;
  const PCM = 1;
  const format = new Blob([
    Uint16Array.of(PCM, channels),
    Uint32Array.of(sampleRate, sampleRate * frameBytes),
    Uint16Array.of(frameBytes, 16),
  ]);
  const section = (name, content) => new Blob([name, Uint32Array.of(content.size), content]);
  return section("RIFF", new Blob(["WAVE", section("fmt ", format), section("data", data)]));
}

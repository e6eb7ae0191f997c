// The page's one audio clock. Browsers only let it run after a click or a key, so it is made on first use.

let context;

export function audioContext() {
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

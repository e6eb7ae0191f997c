// Runs on the audio thread: posts the input, interleaved, in tenths of a second, from `startFrame` of the audio clock on.

const QUANTUM_FRAMES = 128;

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    constructor({ processorOptions }) {
      super();
      this.startFrame = processorOptions.startFrame;
      this.channels = processorOptions.channels;
      this.chunk = new Float32Array(this.channels * Math.round(sampleRate / 10));
      this.filled = 0;
      this.stopped = false;
      this.port.onmessage = () => {
        this.stopped = true;
        this.post();
      };
    }

    post() {
      this.port.postMessage({ samples: this.chunk.slice(0, this.filled), last: this.stopped });
      this.filled = 0;
    }

    process([[left = new Float32Array(QUANTUM_FRAMES), right = left]]) {
      if (this.stopped) return false;
      for (let frame = Math.max(0, this.startFrame - currentFrame); frame < left.length; frame++) {
        this.chunk[this.filled++] = left[frame];
        if (this.channels === 2) this.chunk[this.filled++] = right[frame];
        if (this.filled === this.chunk.length) this.post();
      }
      return true;
    }
  },
);

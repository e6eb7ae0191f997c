// Runs on the audio thread: posts the input as mono, in tenths of a second, from `startFrame` of the audio clock on.

const QUANTUM_FRAMES = 128;
const OPPOSITE_CORRELATION = -0.3; // unrelated channels stay well above this

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    constructor({ processorOptions }) {
      super();
      this.startFrame = processorOptions.startFrame;
      this.chunk = new Float32Array(Math.round(sampleRate / 10));
      this.filled = 0;
      this.stopped = false;
      this.products = { left: 0, right: 0, both: 0 };
      this.port.onmessage = () => {
        this.stopped = true;
        this.post();
      };
    }

    post() {
      this.port.postMessage({ samples: this.chunk.slice(0, this.filled), last: this.stopped });
      this.filled = 0;
    }

    /** -1 if the channels have so far been in opposite phase, and otherwise 1. */
    polarity(left, right) {
      const { products } = this;
      for (let frame = 0; frame < left.length; frame++) {
        products.left += left[frame] ** 2;
        products.right += right[frame] ** 2;
        products.both += left[frame] * right[frame];
      }
      return products.both < OPPOSITE_CORRELATION * Math.sqrt(products.left * products.right) ? -1 : 1;
    }

    process([[left = new Float32Array(QUANTUM_FRAMES), right = left]]) {
      if (this.stopped) return false;
      const polarity = this.polarity(left, right);
      for (let frame = Math.max(0, this.startFrame - currentFrame); frame < left.length; frame++) {
        this.chunk[this.filled++] = (left[frame] + polarity * right[frame]) / 2;
        if (this.filled === this.chunk.length) this.post();
      }
      return true;
    }
  },
);

// Notes in `seen` what the page does with sound, and lets a test keep it waiting. It calls the real functions.

window.seen = { tracks: [], clicks: [], sounds: [], errors: [], prompt: null, searches: null, soundsLoop: false };
addEventListener("error", ({ message }) => seen.errors.push(message));
addEventListener("unhandledrejection", ({ reason }) => seen.errors.push(String(reason)));

if (navigator.mediaDevices) {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    seen.sessionWhenAsked = navigator.audioSession?.type;
    seen.wasAsked = true;
    await seen.prompt?.promise;
    const media = await open(wanted);
    seen.tracks.push(media.getAudioTracks()[0]);
    return media;
  };
}

const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  if (when) {
    seen.clicks.push(when);
  } else {
    const samples = this.buffer.getChannelData(0);
    const silentSeconds = samples.findIndex((sample) => Math.abs(sample) > 0.05) / this.buffer.sampleRate;
    const sound = { seconds: this.buffer.duration, silentSeconds, hasEnded: false };
    this.addEventListener("ended", () => (sound.hasEnded = true));
    this.loop = seen.soundsLoop; // so that only the page can end it, however slow the machine
    seen.sounds.push(sound);
  }
  start.call(this, when);
};
seen.sounding = () => seen.sounds.filter((sound) => !sound.hasEnded).length;

const realFetch = fetch;
window.fetch = async (address, options) => {
  if (address.startsWith("v1/search")) await seen.searches?.promise;
  return realFetch(address, options);
};

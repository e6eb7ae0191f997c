// Something that went wrong, worded for the user.

const TITLES = {
  MICROPHONE_REFUSED: "The microphone is blocked",
  NO_MICROPHONE: "No microphone found",
  MICROPHONE_BUSY: "The microphone did not start",
  INSECURE_CONTEXT: "The microphone needs a secure page",
  SERVER_GONE: "The server is not answering",
  NO_PITCH_HEARD: "Nothing heard",
  TOO_SHORT: "That was too short",
  TOO_LARGE: "That is too large",
  TOO_LONG: "That is too long",
  UNDECODABLE: "That file cannot be read",
  BAD_NOTES: "Those notes cannot be read",
  OVERLOADED: "The server is busy",
  STOPPING: "The server is stopping",
  TOO_MANY_STREAMS: "The server is busy",
  BAD_TOKEN: "This server needs its token",
};

// These end when the server is back, or has room.
const PASSING = ["SERVER_GONE", "STOPPING", "OVERLOADED", "TOO_MANY_STREAMS"];

export class Problem extends Error {
  /** `reason` is one of the server's stable reasons, or one of the page's own. */
  constructor(reason, message) {
    super(message);
    this.reason = reason;
    this.title = TITLES[reason] ?? "That did not work";
    this.isPassing = PASSING.includes(reason);
    this.needsToken = reason === "BAD_TOKEN";
  }

  /** Any other error is a fault of the page, which the console is told of too. */
  static of(error) {
    if (error instanceof Problem) return error;
    reportError(error);
    return new Problem("PAGE_FAULT", error.message);
  }

  /** From the server's google.rpc.Status. */
  static fromStatus({ message, details }) {
    return new Problem(details[0].reason, message);
  }

  static serverGone() {
    return new Problem("SERVER_GONE", "Check that humdex is still running and that this device can reach it.");
  }
}

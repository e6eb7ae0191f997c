// The box that says what went wrong, and offers the way out.

import { byId } from "./dom.js";
import { Problem } from "./problem.js";
import { token } from "./token.js";

const notice = byId("notice");

export const clearProblem = () => (notice.hidden = true);

export function showProblem(error) {
  if (!(error instanceof Problem)) reportError(error);
  const { reason, title, message } = error instanceof Problem ? error : new Problem("PAGE_FAULT", error.message);
  const locked = reason === "BAD_TOKEN";
  const askForToken = token()
    ? "That token was not accepted. Enter it again."
    : "Enter the HUMDEX_TOKEN that the server was started with.";
  notice.dataset.reason = reason;
  notice.hidden = false;
  notice.querySelector("h2").textContent = title;
  notice.querySelector("p").textContent = locked ? askForToken : message;
  byId("retry").hidden = !["SERVER_GONE", "STOPPING"].includes(reason);
  byId("token-form").hidden = !locked;
  notice.scrollIntoView({ block: "nearest" });
  if (locked) byId("token").focus();
}

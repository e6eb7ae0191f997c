// The box that says what went wrong and offers the way out. It appears under the control whose action failed.

import { workplace } from "./attention.js";
import { byId, setText } from "./dom.js";
import { state } from "./state.js";
import { token } from "./token.js";

const notice = byId("notice");
let announced = {};

export function drawNotice(changed) {
  if (!changed("failures", "contact")) return;
  const failure = state.failures.at(-1);
  notice.hidden = !failure;
  if (!failure) return;

  const { problem, action } = failure;
  const askForToken = token()
    ? "That token was not accepted. Enter it again."
    : "Enter the HUMDEX_TOKEN that the server was started with.";
  const place = action.place.closest("[hidden]") ? byId("stage") : action.place;
  if (place.nextElementSibling !== notice) place.after(notice);
  notice.dataset.reason = problem.reason;
  setText(notice.querySelector("h2"), problem.title);
  const advice = problem.needsToken ? askForToken : problem.message;
  setText(notice.querySelector("p"), state.contact === "asked" ? "Trying…" : advice);
  byId("retry").hidden = !problem.isPassing;
  byId("token-form").hidden = !problem.needsToken;
}

/** Brings a new notice into view, without taking the user from a field. */
export function revealNotice() {
  const { action, problem } = state.failures.at(-1) ?? {};
  if (action === announced.action && problem?.needsToken === announced.needsToken) return;
  announced = { action, needsToken: problem?.needsToken };
  const control = workplace();
  if (!action || (control && !action.place.contains(control))) return;
  notice.scrollIntoView({ block: "nearest" });
  if (control) control.scrollIntoView({ block: "nearest" });
  else if (problem.needsToken) byId("token").focus();
}

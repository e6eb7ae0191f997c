// Connects the controls to what they do and the state to what draws it, and makes first contact with the server.

import { keepingPlace, reveal } from "./attention.js";
import { byId } from "./dom.js";
import { onFileChosen } from "./file-choice.js";
import { drawLibrary, loadLibrary } from "./library.js";
import { requireSecureContext } from "./microphone.js";
import { drawNotice, revealNotice } from "./notice.js";
import { drawPlayer } from "./player.js";
import { tryAgain } from "./recovery.js";
import { drawResults } from "./results.js";
import { findFile, findNotes, largeButton, tryExample } from "./searches.js";
import { drawStage } from "./stage.js";
import { cancel, start, state, watch } from "./state.js";
import { drawMetronome } from "./tempo-controls.js";
import { keepToken, takeTokenFromAddress } from "./token.js";

const VIEWS = [drawStage, drawMetronome, drawResults, drawLibrary, drawPlayer, drawNotice];

watch((changed) => {
  keepingPlace(() => VIEWS.forEach((draw) => draw(changed)));
  if (changed("phase") && state.phase === "listening") reveal(byId("stage"));
  if (changed("answer")) reveal(byId("matches").firstElementChild);
  revealNotice();
});

function onSubmit(id, use) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    use();
  };
}

// The second half of a double click would undo the first.
byId("record").onclick = ({ detail: clicks }) => clicks > 1 || largeButton().press();
byId("cancel").onclick = () => cancel("search");
byId("example").onclick = tryExample;
byId("retry").onclick = tryAgain;
onFileChosen(findFile);
onSubmit("notes-form", () => findNotes(byId("notes").value));
onSubmit("token-form", () => {
  keepToken(byId("token").value);
  byId("token").value = "";
  byId("token").focus();
  tryAgain();
});
document.onkeydown = ({ key, isComposing }) => {
  if (key !== "Escape" || isComposing) return;
  if (state.sound) cancel("sound");
  else if (state.phase !== "idle") cancel("search");
};
window.onhashchange = () => {
  takeTokenFromAddress();
  tryAgain();
};

takeTokenFromAddress();
start({ lane: "search", place: byId("stage"), run: requireSecureContext });
loadLibrary();

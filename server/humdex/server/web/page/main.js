// Connects the controls to what they do, and makes first contact with the server.

import { getInfo } from "./api.js";
import { byId } from "./dom.js";
import { onFileChosen } from "./file-choice.js";
import { loadLibrary } from "./library.js";
import { insecureContextProblem } from "./microphone.js";
import { clearProblem, showProblem } from "./notice.js";
import { findFile, findNotes, humOrStop, INVITATION, tryExample } from "./searches.js";
import { offerMenus } from "./selection.js";
import { showState } from "./stage.js";
import { keepToken, takeTokenFromAddress } from "./token.js";

async function connect() {
  takeTokenFromAddress();
  clearProblem();
  try {
    offerMenus(await getInfo());
    await loadLibrary();
    if (!isSecureContext) showProblem(insecureContextProblem());
  } catch (error) {
    showProblem(error);
  }
}

function onSubmit(id, use) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    use();
  };
}

byId("record").onclick = humOrStop;
byId("example").onclick = tryExample;
byId("retry").onclick = window.onhashchange = connect;
onFileChosen(findFile);
onSubmit("notes-form", () => findNotes(byId("notes").value));
onSubmit("token-form", () => {
  keepToken(byId("token").value);
  connect();
});
showState("idle", INVITATION);
connect();

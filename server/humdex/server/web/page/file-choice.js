// Files that the user chooses, or drops anywhere on the page.

import { byId } from "./dom.js";

export function onFileChosen(use) {
  const input = byId("file");
  byId("choose-file").onclick = () => input.click();
  input.onchange = () => {
    if (input.files.length) use(input.files[0]);
    // Otherwise choosing the same file again would not count as a change.
    input.value = "";
  };

  const showHint = (on) => document.body.classList.toggle("dropping", on);
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showHint(true);
  };
  document.ondragleave = ({ relatedTarget }) => showHint(relatedTarget !== null && document.body.matches(".dropping"));
  document.ondrop = (event) => {
    showHint(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    document.activeElement.blur(); // the user has left any field, so the answer may scroll into view
    use(event.dataTransfer.files[0]);
  };
}

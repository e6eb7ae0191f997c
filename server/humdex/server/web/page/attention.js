// Keeps the page from moving under someone who is typing, or browsing the songs.

const WORKING_IN = "#notes, #token, #selection *, #library *";

/** The control that the user is working in, if it is on the screen. */
export function workplace() {
  const control = document.activeElement;
  if (!control?.matches(WORKING_IN)) return null;
  const { top, bottom } = control.getBoundingClientRect();
  return bottom > 0 && top < innerHeight ? control : null;
}

/** Runs `draw`, and scrolls by as much as that moved the user's control. */
export function keepingPlace(draw) {
  const control = workplace();
  const top = control?.getBoundingClientRect().top;
  draw();
  if (control !== document.activeElement || !control?.offsetParent) return;
  const moved = control.getBoundingClientRect().top - top;
  if (moved) scrollBy(0, moved);
}

/** Scrolls `element` into view, unless the user is working somewhere. */
export function reveal(element) {
  if (!workplace()) element?.scrollIntoView({ block: "nearest" });
}

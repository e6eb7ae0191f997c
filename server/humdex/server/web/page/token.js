// The bearer token. It can arrive in the address's fragment, which browsers never send, and lasts as long as the tab.

const KEY = "humdex-token";

/** Where site storage is blocked, even looking at it throws. The token then lasts until the page is loaded again. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

let kept = withStorage((storage) => storage.getItem(KEY)) ?? "";

export const token = () => kept;

export function keepToken(text) {
  kept = text.replace(/[\0\r\n]/g, "").trim(); // no header can hold these
  withStorage((storage) => storage.setItem(KEY, kept));
}

export function takeTokenFromAddress() {
  // A base64 token may hold "+", which URLSearchParams would read as a space.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given === null) return;
  keepToken(given);
  history.replaceState(null, "", location.pathname + location.search);
}

/** The token's UTF-8 bytes, one to a character, which is how headers and `btoa` take them. */
export const tokenBytes = () => String.fromCharCode(...new TextEncoder().encode(token()));

// Ignores a click on a writing button that moved under the pointer while the pointer was still.

import { toast } from "./parts.js";

let pointer = null;
let unseen = null; // the `data-does` of a button that moved under a resting pointer

const doingOf = (element) => element?.closest("[data-does]")?.dataset.does ?? null;
const underPointer = () => pointer && doingOf(document.elementFromPoint(...pointer));

/**
 * Make a `change` that the user did not ask for, and note any button that it moves under the
 * pointer.
 */
export function unasked(change) {
  const before = underPointer();
  change();
  const after = underPointer();
  if (after !== before) unseen = after;
}

addEventListener("pointermove", (event) => {
  pointer = event.pointerType === "mouse" ? [event.clientX, event.clientY] : null;
  if (doingOf(event.target) !== unseen) unseen = null;
});

addEventListener("click", (event) => {
  if (!event.detail || !unseen || doingOf(event.target) !== unseen) return;
  event.stopPropagation();
  unseen = null;
  toast("The page changed under the pointer, so nothing was done. Look, then click again.");
}, true);

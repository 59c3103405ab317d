// A button that writes does not take a click that was aimed before the button came under the pointer.

import { toast } from "./parts.js";

let pointer = null;
let unseen = null; // what the button does that slid under a resting pointer

const doingOf = (element) => element?.closest("[data-does]")?.dataset.does ?? null;
const underPointer = () => pointer && doingOf(document.elementFromPoint(...pointer));

/** Make a `change` to the page that the person did not ask for. */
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

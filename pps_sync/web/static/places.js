// Saves and restores the scroll position and the focused element for each history entry.

const STOPS = "main :is(a[href], button, input, select, textarea, summary, .lesson)";
const KEPT = 200;

const places = new Map(stored((saved) => JSON.parse(saved.getItem("places"))));
let step = null;
let inUse = null; // tracked, since not every browser focuses a link that is clicked

function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // storage is switched off, so places last until a reload
  }
}

const ownName = (element) => element.getAttribute("href") ?? element.dataset.does ?? element.dataset.id ?? (element.id || element.name);
const nameOf = (element) => ownName(element) || element.tagName;
const stopsNamed = (name) => [...document.querySelectorAll(STOPS)].filter((element) => nameOf(element) === name);

/** Save the position in the history entry that is being left, while its content is still drawn. */
export function leave() {
  if (step === null) return;
  const name = inUse?.isConnected ? nameOf(inUse) : null;
  places.set(step, { scroll: scrollY, name, nth: stopsNamed(name).indexOf(inUse) });
  step = null;
}

/** Drop the saved position of this history entry, whose content is about to change. */
export const forget = () => places.delete(history.state?.step);

/** Give the focus back to an element after a redraw, or to its successor if it was built anew. */
export function refocus(element) {
  const successor = element.isConnected ? element : ownName(element) && stopsNamed(ownName(element))[0];
  (successor || document.querySelector("main")).focus({ preventScroll: true });
}

/**
 * Begin a history entry. If it was visited before, return a function that restores its position.
 */
export function enter() {
  if (!history.state?.step) history.replaceState({ step: crypto.randomUUID() }, "");
  step = history.state.step;
  const place = places.get(step);
  if (!place) return null;
  return () => {
    scrollTo(0, place.scroll);
    (stopsNamed(place.name)[place.nth] ?? document.querySelector("main")).focus({ preventScroll: true });
  };
}

history.scrollRestoration = "manual";
for (const type of ["focusin", "click"]) {
  addEventListener(type, ({ target }) => (inUse = target.closest?.(STOPS) ?? inUse), true);
}
addEventListener("pagehide", () => {
  const current = step;
  leave();
  step = current;
  stored((saved) => saved.setItem("places", JSON.stringify([...places].slice(-KEPT))));
});

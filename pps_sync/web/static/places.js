// Where a person was in each step of the history: the scroll position, and the link or field in use.

const STOPS = "main :is(a[href], button, input, select, textarea, summary)";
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

const nameOf = (element) => element.getAttribute("href") ?? element.dataset.does ?? (element.id || element.name || element.tagName);
const stopsNamed = (name) => [...document.querySelectorAll(STOPS)].filter((element) => nameOf(element) === name);

/** Note the place in the step that is being left, while its content is still drawn. */
export function leave() {
  if (step === null) return;
  const name = inUse?.isConnected ? nameOf(inUse) : null;
  places.set(step, { scroll: scrollY, name, nth: stopsNamed(name).indexOf(inUse) });
  step = null;
}

/** Begin this step of the history. If it was visited before, gives a function that restores its place. */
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

// Keeps each view's state in the address, so that back, forward and reload just work.

import { queryString } from "./api.js";
import { awaitDrawing } from "./busy.js";
import { enter, forget, leave } from "./places.js";

export const href = (view, params = {}) => `#/${view}${queryString(params)}`;

export function currentRoute() {
  const [, view = "start", query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Load and draw this view again, and return a promise that it is drawn. */
export function redraw({ isTyping = false } = {}) {
  const drawn = awaitDrawing();
  dispatchEvent(new CustomEvent("adjusted", { detail: { isTyping } }));
  return drawn;
}

/** Load and draw this view again once the page is idle, for a change that the user did not ask for. */
export const refresh = () => dispatchEvent(new Event("outdated"));

/** Wrap `run` so that it does nothing once the user has left the current address. */
export function whileHere(run) {
  const address = location.hash;
  return () => location.hash === address && run();
}

/** Give this step of the history another address, and draw nothing. */
export const readdress = (address) => history.replaceState(history.state, "", address);

/** Change some of this view's parameters in place. Typing adds no step to the history. */
export function adjust(changes, { isTyping = false } = {}) {
  const { view, params } = currentRoute();
  const address = href(view, { ...params, ...changes });
  if (isTyping || address === location.hash) {
    readdress(address);
    forget();
  } else {
    leave();
    history.pushState(null, "", address);
    enter();
  }
  redraw({ isTyping });
}

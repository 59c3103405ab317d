// Keeps each view's state in the address, so that back, forward and reload just work.

import { queryString } from "./api.js";
import { enter, leave } from "./places.js";

export const href = (view, params = {}) => `#/${view}${queryString(params)}`;

export function currentRoute() {
  const [, view = "start", query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Load and draw this view again. */
export const redraw = (detail = {}) => dispatchEvent(new CustomEvent("adjusted", { detail }));

/** Give this step of the history another address, and draw nothing. */
export const readdress = (address) => history.replaceState(history.state, "", address);

/** Change some of this view's parameters in place. Typing adds no step to the history. */
export function adjust(changes, { isTyping = false } = {}) {
  const { view, params } = currentRoute();
  const address = href(view, { ...params, ...changes });
  if (isTyping || address === location.hash) readdress(address);
  else {
    leave();
    history.pushState(null, "", address);
    enter();
  }
  redraw({ isTyping });
}

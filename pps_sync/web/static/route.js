// The address holds all that a view shows, so back, forward and reload need nothing else.

import { queryString } from "./api.js";

export const href = (view, params = {}) => `#/${view}${queryString(params)}`;

export function currentRoute() {
  const [, view = "search", query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Change some of this view's parameters in place. Typing adds no step to the history. */
export function adjust(changes, { isTyping = false } = {}) {
  const { view, params } = currentRoute();
  const method = isTyping ? "replaceState" : "pushState";
  history[method]({ scroll: scrollY }, "", href(view, { ...params, ...changes }));
  dispatchEvent(new CustomEvent("adjusted", { detail: { isTyping } }));
}

// Builds and updates elements. Strings only ever become text nodes, never markup.

/**
 * Build an element, as in `h("a.quiet", {href}, "text")`. Null or false attributes and children are
 * left out.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const node of nodes(rest)) element.append(node);
  return element;
}

const nodes = (children) =>
  [children]
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit", "onkeydown"];
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/**
 * Update `parent` to hold `children`, reusing existing elements so that the focus, selection and
 * scroll position survive. `data-key` tells siblings apart, and an element with `data-own` is left
 * unchanged.
 */
export function patch(parent, children) {
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    if (!spare.has(identity(node))) spare.set(identity(node), []);
    spare.get(identity(node)).push(node);
  }
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(identity(fresh))?.pop();
    return old ? update(old, fresh) : fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  if ("own" in old.dataset) return old;
  // What someone is typing stays, unless the value that the view wants has itself changed.
  const value = fresh.value;
  const isNewValue = old.getAttribute("value") !== fresh.getAttribute("value");
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const attribute of fresh.attributes) {
    if (attribute.name === "open") continue; // keep what the user folded or unfolded
    if (old.getAttribute(attribute.name) !== attribute.value) old.setAttribute(attribute.name, attribute.value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  patch(old, [...fresh.childNodes]);
  const takesValue = old.tagName === "SELECT" || (old.tagName === "INPUT" && isNewValue);
  if (takesValue && old.value !== value) old.value = value;
  return old;
}

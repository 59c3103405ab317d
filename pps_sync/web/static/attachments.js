// Shows pictures, recordings and other files. They need the token, so they are fetched, not linked.

import { get } from "./api.js";
import { h } from "./dom.js";
import { sentence, toast } from "./parts.js";

const addresses = new Map(); // by path and time, while its note is open

/**
 * Fetch a file and return a URL for it. An SVG gets a data: URL, so that if it is opened by itself,
 * its scripts do not run in our origin.
 */
function addressOf(path, t = null) {
  const key = `${t} ${path}`;
  const asAddress = (blob) =>
    blob.type !== "image/svg+xml"
      ? URL.createObjectURL(blob)
      : new Promise((done) => Object.assign(new FileReader(), { onload: (event) => done(event.target.result) }).readAsDataURL(blob));
  if (!addresses.has(key)) addresses.set(key, get("attachment", { path }).then(asAddress));
  return addresses.get(key).catch((error) => {
    addresses.delete(key);
    throw error;
  });
}

export function dropAttachments() {
  for (const address of addresses.values()) address.then(URL.revokeObjectURL, () => {});
  addresses.clear();
}

export const missing = (name, why = "This file is not in the folder") => h("span.missing", { title: why }, name);

/** Build a picture. It is marked busy until it has loaded, and then sends the event "resized". */
export function picture({ file, t, data, alt, width }) {
  const image = h("img", { alt, width, src: data });
  const key = `${file ?? data.length + data.slice(-40)} ${t} ${width}`;
  const frame = h("span.picture", { "data-own": true, "data-key": key, "aria-busy": "true" }, image);
  image.onload = () => {
    frame.ariaBusy = null;
    frame.dispatchEvent(new Event("resized", { bubbles: true }));
  };
  const fail = (why) => {
    frame.replaceChildren(missing(alt, why));
    image.onload();
  };
  image.onerror = () => fail("This picture cannot be read");
  if (file) addressOf(file, t).then((address) => (image.src = address), (error) => fail(sentence(error.message)));
  return frame;
}

const withFile = (path, use) => () => addressOf(path).then(use, (error) => toast(sentence(error.message)));

export const saveButton = (path, label) =>
  h("button", { onclick: withFile(path, (href) => h("a", { href, download: path.split("/").at(-1) }).click()) }, label);

/** Build a button that fetches a file only when clicked, and then shows, plays or saves it. */
export function fileButton({ file, sort }, label) {
  if (!sort) return h("span.file", saveButton(file, ["Save ", label]));
  const frame = h("span.file", { "data-own": true, "data-key": file });
  const open = (src) => frame.replaceChildren(sort === "image" ? h("img", { src, alt: file }) : h(sort, { src, controls: true, autoplay: true }));
  frame.append(h("button", { title: file, onclick: withFile(file, open) }, sort === "image" ? "Show " : "Play ", label));
  return frame;
}

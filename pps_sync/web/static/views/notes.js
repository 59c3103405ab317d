// Lists notes by folder and by tag.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, details, empty, pager, pills, rowList, section, tagPills, when } from "../parts.js";
import { href } from "../route.js";

export const load = (params) => get("notes", params);
export const title = ({ folder, tag }) => (tag ? `#${tag}` : folder || "Notes");

/** Build a breadcrumb trail, with a link to each folder above this one. */
export function trail(folder) {
  const names = folder.split("/").filter(Boolean);
  return [
    h("a", { href: href("notes") }, "Notes"),
    names.map((name, at) => [" / ", h("a", { href: href("notes", { folder: names.slice(0, at + 1).join("/") }) }, name)]),
  ];
}

export const controls = ({ folder = "", tag }) =>
  h("div.heading", h("h1.trail", { dir: "auto" }, trail(folder), tag && ` / #${tag}`));

export function content({ folders, tags, rows, total, has_next }, params) {
  const { folder, tag } = params;
  if (!folders.length && !total) {
    if (tag || folder) return empty(tag ? "No note here has this tag" : "This folder holds no note");
    return empty("No notes yet", "Markdown, text and PDF files anywhere in the folder appear here.");
  }
  const fileName = (row) => row.path.split("/").at(-1);
  // The list is in order of file name, so that is shown wherever the title differs from it.
  const isNamedByTitle = (row) => [fileName(row), fileName(row).replace(/\.\w+$/, "")].includes(row.title.join(""));
  const about = (row) => details(when(row.t, true, row.zoneless), tag ? row.path : !isNamedByTitle(row) && fileName(row));
  const named = rows.map((row) => (row.title.join("") ? row : { ...row, title: [fileName(row)] }));
  return [
    folders.length > 0 && section("Folders", pills(folders, (name) => href("notes", { folder: folder ? `${folder}/${name}` : name }))),
    !tag && tags.length > 0 && section("Tags", tagPills(tags, folder)),
    total > 0 && section(count(total, "note"), rowList(named, { about })),
    pager("notes", params, has_next),
  ];
}

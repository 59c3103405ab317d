// Shows the start page: what the memory holds, with links into it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, date, empty, pills, rowList, section, tagPills } from "../parts.js";
import { href } from "../route.js";
import { projectAddress } from "./conversations.js";
import { searchBox } from "./search.js";

const SHOWN = { projects: 8, folders: 24, tags: 24 };

export async function load() {
  const [start, projects] = await Promise.all([get("start"), get("projects")]);
  return { ...start, projects: projects.filter(({ name, count }) => name || count) };
}

export const title = () => "Start";

export const controls = () =>
  h("form", { role: "search", onsubmit: (event) => event.preventDefault() },
    h("h1.unseen", "Start"),
    searchBox("", (q) => (location.hash = href("search", { q }))));

export const nothingYet = () =>
  empty("Nothing is remembered yet", "Put Markdown in the folder, connect an agent with ", h("code", "pps setup"),
    ", or run ", h("code", "pps import"), ". It appears here as it is indexed. You can also ",
    h("a", { href: href("lessons") }, "write down a rule"), ".");

export function content({ totals, folders, loose_notes, tags, latest, projects }, params, overview) {
  if (!overview.shelves.length) return nothingYet();
  const talks = projects.reduce((sum, project) => sum + project.count, 0);
  const tile = (number, noun, address) =>
    h("a.tile.card", { href: address }, h("strong", number.toLocaleString()), " ", h("span", count(number, noun).replace(/^[^a-z]+/, "")));
  const rest = (all, shown, label, address) => all.length > shown && h("p.rest", h("a", { href: address }, label));
  return [
    troubles(overview),
    h("div.tiles",
      tile(totals.notes, "note", href("notes")),
      tile(talks, "conversation", href("conversations")),
      tile(totals.lessons, "lesson", href("lessons")),
      tile(totals.facts, "fact", href("timeline", { kind: "fact" }))),
    projects.length > 0 && section("Conversations by project",
      h("ol.rows.card", projects.slice(0, SHOWN.projects).map(project)),
      rest(projects, SHOWN.projects, "All projects", href("conversations"))),
    totals.notes > 0 && section("Notes by folder",
      pills([...folders.slice(0, SHOWN.folders), ...(loose_notes ? [{ name: "", count: loose_notes }] : [])],
        (folder) => href("notes", { folder }), (name) => name || "At the top"),
      rest(folders, SHOWN.folders, "All folders", href("notes"))),
    tags.length > 0 && section("Notes by tag", tagPills(tags.slice(0, SHOWN.tags)), rest(tags, SHOWN.tags, "More tags", href("notes"))),
    latest.length > 0 && section("Latest", rowList(latest)),
  ];
}

function troubles({ conflicts, trouble }) {
  const notice = (text, view) => h("p.notice", text, " ", h("a", { href: href(view) }, "Look at it"));
  return [
    conflicts > 0 && notice(`${count(conflicts, "note")} ${conflicts === 1 ? "has" : "have"} a conflict.`, "sync"),
    trouble.breaks.length > 0 && notice("A chain of crystals is broken.", "sync"),
  ];
}

const project = ({ name, count: talks, t }) =>
  h("li.project", { "data-key": name },
    h("a", { href: projectAddress(name) }, h("strong", name ?? "In no project")),
    h("span.quiet", count(talks, "conversation"), t != null && `, the last on ${date(t)}`),
    name && h("a", { href: href("lessons", { project: name }) }, "Lessons"));

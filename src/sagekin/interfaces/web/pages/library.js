// What it reads from: bringing things in, finding and reading them, and taking them out again.

import { may } from "../connection.js";
import {
  button,
  check,
  decision,
  empty,
  field,
  form,
  heading,
  pager,
  search,
  section,
  tag,
  toast,
} from "../parts/controls.js";
import { importer } from "../parts/importing.js";
import { forget, recordLink } from "../parts/records.js";
import { counted, day, fileName, moment, who } from "../parts/words.js";
import { post, state, use } from "../store.js";
import { h } from "../view.js";

export function library(source) {
  if (source) return documents(decodeURIComponent(source));
  const sources = use("/sources")?.sources;
  const query = state.librarySought?.trim();
  return [
    heading("Library", "The notes, documents, mail and calendars that it knows."),
    search("Search all that it knows", "librarySought"),
    query
      ? found(query)
      : [
          may("owner") && importer(),
          sources?.length > 0 && section("Sources", h("ul.list", sources.map(row)), upkeep()),
          may("owner") && section("Forget", forgetting()),
        ],
  ];
}

function found(query) {
  const hits = use("/recall", { query, k: 20 })?.hits;
  const name = (hit) =>
    hit.title ?? (hit.source?.includes("/") ? fileName(hit.source) : who(hit.speaker));
  const row = (hit) =>
    h(
      "li",
      { key: hit.seq },
      h(".meta", recordLink(hit.seq, name(hit) ?? "A note"), hit.dated && h("span", day(hit.time))),
      h("p.words", hit.text.slice(0, 300)),
    );
  return hits?.length === 0
    ? empty("Nothing was found", "Try other words.")
    : h("ul.list", hits?.map(row));
}

const shown = (name) => name.replace(/^(upload|mailbox|calendar):/, "");

function row(source) {
  const { name, kind, is_live: isLive, files, records, last_read: read, fault } = source;
  return h(
    "li",
    { key: name },
    h("p", h("a", { href: `#library/${encodeURIComponent(name)}` }, shown(name))),
    h(
      ".meta",
      tag(kind),
      isLive && tag("kept in step"),
      h(
        "span",
        `${counted(records, "record")}${files > 1 ? ` from ${counted(files, "file")}` : ""}`,
      ),
      h("span", read ? `read ${moment(read)}` : "not read yet"),
      may("owner") && decision("Remove", () => forget({ name }, "/sources/remove"), ".link"),
    ),
    fault && h("p.trouble", shown(fault)),
  );
}

function upkeep() {
  const backlog = use("/status")?.backlog;
  const again = () =>
    post("/sources/refresh").then(() => toast("Each source has been read again."));
  return [
    backlog > 50 &&
      h(
        "p.about",
        `It is still studying ${counted(backlog, "record")}. Their words find them meanwhile.`,
      ),
    may("owner") && h(".row", button("Read them again", again)),
  ];
}

function forgetting() {
  const erase = async ({ match, whole }, node) =>
    (await forget({ match, whole_words: Boolean(whole) })) && node.reset();
  return form(
    "forget",
    erase,
    field("Forget everything that has these words", "match", { required: true, minlength: 2 }),
    check("Only as whole words", "whole", { checked: true }),
    h("button", "See what would go"),
  );
}

function documents(source) {
  const rows = pager(`files of ${source}`, 100);
  const files = use("/documents", {
    source,
    query: state.fileSought,
    count: rows.count,
  })?.documents;
  const row = (file) =>
    h(
      "li.spread",
      { key: file.seq },
      recordLink(file.seq, file.source.slice(source.length + 1) || fileName(source)),
      h("span.about", counted(file.records, "record")),
    );
  return [
    h("p", h("a", { href: "#library" }, "← Library")),
    heading(fileName(source), shown(source)),
    search("Search by name", "fileSought"),
    h("ul.list", files?.map(row)),
    files?.length === 0 && empty("There are no such files"),
    rows.more(files?.length),
  ];
}

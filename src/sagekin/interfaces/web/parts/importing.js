// Bringing notes in: sending files, adding a source that is kept in step, and how that went.

import { upload } from "../api.js";
import { activities, isOver } from "../connection.js";
import { post, refresh, set, state } from "../store.js";
import { h } from "../view.js";
import { button, check, dialog, field, form, toast, trouble } from "./controls.js";
import { chooser, dropping, folderField } from "./files.js";
import { counted, size } from "./words.js";

const [MOST_BYTES, BATCH_BYTES, BATCH_FILES] = [1.999e9, 64e6, 500];
const LISTED = 200;
const NOTHING = {
  imported: 0,
  unchanged_files: 0,
  ignored: 0,
  superseded: 0,
  skipped: [],
  unread: [],
  notices: [],
};

async function bringIn(files) {
  if (state.sending) throw new Error("Other files are still being read. Wait for those first.");
  if (!files.length) throw new Error("There are no files in that.");
  const reason = `it is larger than the limit of ${size(MOST_BYTES)}`;
  const skipped = files.flatMap(({ file, name }) =>
    file.size > MOST_BYTES ? [{ source: name, reason }] : [],
  );
  let [report, done] = [{ ...NOTHING, skipped }, skipped.length];
  try {
    for (const batch of batches(files.filter(({ file }) => file.size <= MOST_BYTES))) {
      const onSent = (share) =>
        set({ sending: { done, share, batch: batch.length, of: files.length } });
      onSent(0);
      report = sum(report, await upload(`/uploads?mine=${Boolean(state.isMine)}`, batch, onSent));
      done += batch.length;
    }
  } catch (error) {
    report.error = `It stopped after ${counted(done, "file")}. ${error.message}`;
  }
  set({ sending: null, imported: report });
  refresh();
}

function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const each of files) {
    if (batch.length && (batch.length === BATCH_FILES || bytes + each.file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(each);
    bytes += each.file.size;
  }
  if (batch.length) yield batch;
}

const sum = (one, other) =>
  Object.fromEntries(
    Object.entries(NOTHING).map(([name, zero]) => [
      name,
      zero === 0 ? one[name] + other[name] : one[name].concat(other[name]),
    ]),
  );

export function importer() {
  const onchange = (event) => set({ isMine: event.target.checked });
  return [
    h(
      ".drop",
      dropping(bringIn),
      h("p", h("b", "Drop files, folders or exports here")),
      h("p.about", "Notes, PDFs, office files, mail, calendars and chat exports, also in a zip."),
      h(
        ".row",
        chooser("Choose files", bringIn),
        chooser("Choose a folder", bringIn, { folder: true }),
      ),
      check("I wrote these myself", "mine", { ".checked": Boolean(state.isMine), onchange }),
    ),
    h("div", { role: "status" }, progress() || (state.imported && summary(state.imported))),
    h(
      ".row",
      Object.keys(SOURCES).map((kind) => button(SOURCES[kind].title, () => addSource(kind))),
    ),
  ];
}

function progress() {
  const { sending } = state;
  const reading = activities("import").find((each) => !isOver(each));
  if (!sending && !reading) return null;
  const records = reading?.done ? `, ${counted(reading.done, "record")} so far` : "";
  const files =
    sending && `${sending.done.toLocaleString()} of ${counted(sending.of, "file")} done`;
  const value =
    sending && !reading ? (sending.done + (sending.share * sending.batch) / 2) / sending.of : null;
  return h(
    ".card",
    h("p", reading ? "Reading" : "Sending", sending && `: ${files}`, records),
    h("progress", { value, "aria-label": "Import" }),
    reading &&
      h(
        ".row",
        button("Stop", () => post("/imports/stop")),
      ),
  );
}

function summary(report) {
  const line = ({ source, reason }) =>
    h("li", h("b", source.replace(/^upload:/, "")), `: ${reason}`);
  const list = (files, title, open) =>
    files.length > 0 &&
    h(
      "details",
      { open },
      h("summary", `${title}: ${files.length.toLocaleString()}`),
      h("ul.about", files.slice(0, LISTED).map(line)),
    );
  return h(
    ".card",
    h(
      "p",
      h("b", `It has ${counted(report.imported, "new record")}.`),
      report.unchanged_files > 0 && ` It knew ${counted(report.unchanged_files, "file")} already.`,
      report.superseded > 0 &&
        ` They replace ${counted(report.superseded, "record")} from earlier files of the same names.`,
      report.ignored > 0 && ` It left out ${report.ignored} as hidden files or backups.`,
    ),
    report.error && trouble(report.error),
    list(report.skipped, "Skipped, because of a fault", true),
    list(report.unread, "Skipped, as it cannot read that kind", !report.imported),
    list(report.notices, "Read with a guess"),
  );
}

const password = (props) =>
  field("Password", "password", { type: "password", autocomplete: "new-password", ...props });

const SOURCES = {
  folder: {
    title: "Watch a folder",
    fields: () => [
      folderField("Folder on the agent's machine", "address", {
        placeholder: "~/Documents/Notes",
        hint: "It follows every edit, move and deletion there.",
      }),
      check("I wrote these myself", "mine"),
    ],
    given: ({ address, mine }) => ({ address, mine: Boolean(mine) }),
  },
  mailbox: {
    title: "Add a mailbox",
    fields: () => [
      field("IMAP server", "server", { required: true, placeholder: "imap.example.org" }),
      field("User name", "user", { required: true }),
      password({ required: true, hint: "Many providers want a special app password here." }),
      field("Folder", "folder", { value: "INBOX", hint: "It never marks mail as read." }),
    ],
    given: ({ server, user, folder, password }) => {
      const [, scheme = "imaps://", host] = server.trim().match(/^(\w+:\/\/)?(.*?)\/?$/);
      const [name, path] = [user.trim(), folder.trim()].map(encodeURIComponent);
      return { address: `${scheme}${name}@${host}/${path}`, password };
    },
  },
  calendar: {
    title: "Add a calendar",
    fields: () => [
      field("Address", "address", { required: true, placeholder: "https://example.org/me.ics" }),
      field("User name, if it wants one", "user"),
      password(),
    ],
    given: ({ address, user, password }) => {
      const name = user.trim() && `${encodeURIComponent(user.trim())}@`;
      return { address: address.replace("://", `://${name}`), password };
    },
  },
};

function addSource(kind) {
  const { title, fields, given } = SOURCES[kind];
  dialog(title, (close) => {
    const add = async (values) => {
      set({ imported: await post("/sources", { kind, ...given(values) }) });
      toast("Added. It is kept in step from now on.");
      close();
    };
    return [form("source", add, fields(), h("button.primary", "Add")), progress()];
  });
}

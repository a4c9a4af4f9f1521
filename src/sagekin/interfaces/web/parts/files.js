// Choosing and dropping files, and naming a folder on the agent's machine.

import { set, state, use } from "../store.js";
import { h } from "../view.js";
import { field, toast } from "./controls.js";

// The server would leave these out anyway, and they can hold a great many files.
const NOT_SENT = /\/(\.|node_modules(\/|$))/;

const wanted = (files) => files.filter(({ name }) => !NOT_SENT.test(name));

/** `take` is given each file with its name, which begins with any folders that it came in. */
export function chooser(label, take, { folder = false, kind = "" } = {}) {
  const onchange = ({ target }) => {
    const files = [...target.files].map((file) => ({
      file,
      name: file.webkitRelativePath || file.name,
    }));
    target.value = "";
    take(wanted(files)).catch((error) => toast(error.message));
  };
  const input = h("input.unseen", {
    type: "file",
    multiple: true,
    webkitdirectory: folder,
    onchange,
  });
  return h(`label.button${kind}`, input, label);
}

/** The props of an element that files may be dropped on. */
export function dropping(take) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const ondrop = async (event) => {
    set({ isDragging: false });
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const dropped = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    try {
      if (items.length) await take((await Promise.all(dropped.map(filesIn))).flat());
    } catch (error) {
      toast(error.message);
    }
  };
  return {
    class: state.isDragging && "dragged-over",
    ondragover: (event) => void (hasFiles(event) && !state.isDragging && set({ isDragging: true })),
    ondragleave: () => set({ isDragging: false }),
    ondrop,
  };
}

async function filesIn(entry) {
  if (entry instanceof File) return [{ file: entry, name: entry.name }];
  const name = entry.fullPath.slice(1);
  if (NOT_SENT.test(name)) return [];
  if (entry.isFile) return [{ name, file: await new Promise((...both) => entry.file(...both)) }];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...both) => reader.readEntries(...both))).length;) {
    found.push(...(await Promise.all(some.map(filesIn))));
  }
  return found.flat();
}

/** It suggests the folders that complete what is typed. */
export function folderField(label, name, props) {
  const folders = use("/folders", { typed: state.typedFolder ?? "~/" })?.folders ?? [];
  const oninput = (event) => set({ typedFolder: event.target.value });
  return [
    field(label, name, { list: "folders", required: true, oninput, ...props }),
    h(
      "datalist",
      { id: "folders" },
      folders.map((value) => h("option", { value })),
    ),
  ];
}

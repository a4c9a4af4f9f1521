// Conversations: the list of them, and one to read and to write in. Each has its own address.

import { upload } from "../api.js";
import { activities, isOver, may } from "../connection.js";
import { button, decision, dialog, empty, field, form, pager, search } from "../parts/controls.js";
import { chooser, dropping } from "../parts/files.js";
import { noticeCard } from "../parts/notices.js";
import { forget } from "../parts/records.js";
import { turn } from "../parts/turn.js";
import { day, size } from "../parts/words.js";
import { post, set, state, use } from "../store.js";
import { h } from "../view.js";
import { faultCard, faultsNow } from "./health.js";

const MOST_ATTACHED = 49.9e6;
const NEAR_THE_END = 40;

export function chat(id) {
  const earlier = pager(`turns of ${id}`, 30, "Earlier messages");
  const found = id && use(`/conversations/${Number(id)}`, { count: earlier.count });
  const turns = found?.turns ?? [];
  return [
    h("aside", { "aria-label": "Conversations" }, list(id)),
    h(
      ".talk",
      dropping((files) => attach(id, files)),
      h(
        ".spread.top",
        h("h1.clipped", found?.title ?? (id ? "Conversation" : "New conversation")),
        h(
          ".meta",
          h("a.narrow", { href: "#conversations" }, "Earlier"),
          id && h("a.narrow", { href: "#chat" }, "New"),
          found && may("owner") && [rename(found), forgetButton(found)],
        ),
      ),
      h(
        ".scroll",
        { key: id, tabindex: 0, role: "log", "aria-label": "Conversation", onscroll, drawn },
        h(
          ".column",
          found?.messages > turns.length && earlier.more(turns.length),
          id ? turns.map((each) => turn(each, each === turns.at(-1))) : opening(),
          interruptions(turns),
        ),
      ),
      may("chat") && composer(id),
    ),
  ];
}

export const conversations = () => [h("h1", "Conversations"), list("")];

// It follows the reply down, unless the owner has scrolled up to read.
function onscroll({ target }) {
  const below = target.scrollHeight - target.clientHeight - target.scrollTop;
  if (below < NEAR_THE_END) delete target.dataset.held;
  else if (target.scrollTop < Number(target.dataset.top)) target.dataset.held = "true";
  target.dataset.top = target.scrollTop;
}

function drawn(node) {
  const height = `${node.scrollHeight} ${node.clientHeight}`;
  if (!node.dataset.held && node.dataset.height !== height) node.scrollTop = node.scrollHeight;
  node.dataset.height = height;
}

const opening = () =>
  empty(
    "What is on your mind?",
    "Tell it something to keep, ask about your notes, set a reminder, or give it a chore.",
    may("owner") && [
      " You can bring your notes to the ",
      h("a", { href: "#library" }, "Library"),
      ".",
    ],
  );

function interruptions(turns) {
  const notices = (may("read") && use("/inbox/unread")?.notifications) || [];
  const isTold = turns.at(-1)?.error || turns.at(-1)?.finish === "underway";
  return [
    notices.slice(-3).map(noticeCard),
    !isTold &&
      faultsNow()
        .filter(({ part }) => part === "model")
        .map(faultCard),
  ];
}

function list(current) {
  const rows = pager("conversationsShown", 40);
  const query = state.conversationsSought;
  const found = use("/conversations", { query, count: rows.count })?.conversations;
  const row = ({ id, title, time }) =>
    h(
      "li",
      { key: id },
      h(
        "a",
        { href: `#chat/${id}`, "aria-current": `${id}` === current && "page" },
        h("span.clipped", title),
        h("span.about", day(time)),
      ),
    );
  return [
    h("a.button", { href: "#chat" }, "New conversation"),
    search("Search conversations", "conversationsSought"),
    h("ul.threads", found?.map(row)),
    found?.length === 0 && h("p.about", query ? "None has those words." : "There are none yet."),
    rows.more(found?.length),
  ];
}

function rename({ id, title }) {
  const view = (close) =>
    form(
      "title",
      (given) => post(`/conversations/${id}/rename`, given).then(close),
      field("Title", "title", { value: title, required: true, maxlength: 200 }),
      h("button.primary", "Save"),
    );
  return button("Rename", () => void dialog("Rename the conversation", view), ".link");
}

function forgetButton({ id }) {
  const erase = async () => {
    if (!(await forget({}, `/conversations/${id}/forget`))) return;
    write(id, blank());
    location.hash = "#chat";
  };
  return decision("Forget", erase, ".link");
}

// A draft outlasts a reload, and a server that is away. It keeps its id until it has been sent, so
// that the server knows it again if its answer was lost.
const draft = (id) =>
  (state[`draft ${id}`] ??= JSON.parse(localStorage[`draft ${id}`] ?? "null") ?? blank());
const blank = () => ({
  text: "",
  files: [],
  id: crypto.getRandomValues(new Uint32Array(4)).join(""),
});

function write(id, changes) {
  const changed = { ...draft(id), ...changes };
  set({ [`draft ${id}`]: changed });
  localStorage.removeItem(`draft ${id}`);
  try {
    if (changed.text || changed.files.length) localStorage[`draft ${id}`] = JSON.stringify(changed);
  } catch {
    // It is too large for the browser's storage, and lasts only as long as this tab.
  }
}

// Another tab has sent the same draft.
addEventListener("storage", ({ key, oldValue, newValue }) => {
  if (key?.startsWith("draft ") && !newValue && !localStorage[key]) {
    if (JSON.stringify(state[key]) === oldValue) set({ [key]: undefined });
  }
});

async function attach(id, files) {
  if (files.reduce((sum, { file }) => sum + file.size, 0) > MOST_ATTACHED) {
    throw new Error(
      `An attachment may have ${size(MOST_ATTACHED)}. Bring a larger file to the Library.`,
    );
  }
  set({ isAttaching: true });
  const read = await upload("/attachments", files).finally(() => set({ isAttaching: false }));
  write(id, { files: [...draft(id).files, ...read.attachments] });
}

async function send(id) {
  const { text, files, id: sentAs } = draft(id);
  if (!text.trim()) return;
  if (state.isAttaching) throw new Error("The attached file is still being read.");
  const attached = files.map((each) => `${each.name}:\n${each.text}`).join("\n\n");
  const message = { text: text.trim(), attached, conversation: Number(id) || null, id: sentAs };
  const { conversation } = await post("/messages", message).catch((error) => {
    throw new Error(`${error.message} Your message is still here.`);
  });
  const now = draft(id).text;
  write(id, blank());
  write(conversation, { ...blank(), text: now.startsWith(text) ? now.slice(text.length) : now });
  delete document.querySelector(".scroll")?.dataset.held;
  location.hash = `#chat/${conversation}`;
}

function composer(id) {
  const replies = activities("reply").filter(
    (each) => `${each.conversation}` === id && !isOver(each),
  );
  const stop = () => Promise.all(replies.map(({ about }) => post(`/messages/${about}/stop`)));
  const onkeydown = (event) => {
    if (event.key === "Escape") stop();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  const detach = (file) => write(id, { files: draft(id).files.filter((each) => each !== file) });
  const chip = (file) =>
    button(`${file.name} ×`, () => detach(file), ".chip", { "aria-label": `Remove ${file.name}` });
  return form(
    "message",
    () => send(id),
    h(
      ".chips",
      draft(id).files.map(chip),
      state.isAttaching && h("span.doing", "Reading the file"),
    ),
    h("textarea", {
      rows: 1,
      "aria-label": "Message",
      placeholder: "Message",
      ".value": draft(id).text,
      oninput: (event) => write(id, { text: event.target.value }),
      onkeydown,
      mounted: (node) => matchMedia("(pointer: coarse)").matches || node.focus(),
    }),
    chooser("Attach", (files) => attach(id, files), { kind: ".quiet" }),
    replies.length > 0 && button("Stop", stop),
    h("button.primary", "Send"),
  );
}

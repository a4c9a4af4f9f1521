// The conversation. It is kept between visits to the page, so that a reply can go on streaming.

import { events, get, post } from "../api.js";
import { button, el, empty, form, put, toast } from "../dom.js";
import { recordLink, when, who, whyButton } from "../records.js";
import { waitingCard } from "./approvals.js";

// The card below the reply has buttons for this.
const IN_A_TERMINAL = / Run `sagekin approve \d+` or `sagekin deny \d+`\.$/;

const log = el(".log", { role: "log", "aria-label": "Conversation" });
const asks = el("div");
const field = el("textarea", {
  rows: 1,
  "aria-label": "Message",
  placeholder: "Tell it or ask it something",
});
const send = el("button.primary", "Send");
let underway,
  startsAnew = false;

field.addEventListener("keydown", (event) => {
  if (event.key === "Escape") underway?.abort();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!underway) field.form.requestSubmit();
});

export async function chat(page) {
  const anew = button(
    "New conversation",
    () => {
      underway?.abort();
      startsAnew = true;
      put(log, welcome());
      field.focus();
    },
    ".quiet",
  );
  put(
    page,
    el(".spread", el("h1", "Chat"), anew),
    el(".scroll", log, asks),
    form(() => (underway ? underway.abort() : ask()), field, send),
  );
  field.focus();
  if (!underway && !startsAnew) await load();
  await Promise.all([showWaiting(), deliver()]);
  return (status) => Promise.all([showWaiting(), status.inbox && !document.hidden && deliver()]);
}

const welcome = () =>
  empty(
    "What is on your mind?",
    "Tell it something to keep, ask about your notes, or give it a chore. To bring your history:",
    "sagekin import ~/notes",
  );

async function load() {
  const { turns } = await ifAllowed(get("/conversation"));
  put(log, turns.length ? turns.map((turn) => [said(turn.asked), replied(turn)]) : welcome());
  add();
}

function add(...nodes) {
  if (nodes.length) log.querySelector(".empty")?.remove();
  log.append(...nodes);
  log.parentNode?.scrollTo(0, log.parentNode.scrollHeight);
}

const said = (text) => el("p.words.said", text);

function replied(turn) {
  const judge = (label, good) =>
    button(
      label,
      async () => {
        await post(`/feedback/${turn.seq}`, { good });
        toast(
          good ? "Noted as good." : "Noted as bad. Say what was wrong, and it will take that in.",
        );
      },
      ".link",
    );
  const cite = (hit) =>
    el(
      "li.clipped",
      recordLink(hit.seq, `#${hit.seq} · ${hit.time.slice(0, 10)}`, load),
      ` ${who(hit.speaker ?? hit.title ?? "note")}: ${hit.text.slice(0, 300)}`,
    );
  return el(
    "article.reply",
    el("p.words", turn.answer.replace(IN_A_TERMINAL, "") || "(Stopped.)"),
    turn.sources.length > 0 &&
      el("ul.sources", { "aria-label": "Evidence" }, turn.sources.map(cite)),
    el(
      ".meta",
      whyButton(turn.seq),
      judge("Good", true),
      judge("Bad", false),
      turn.finish === "length" && el("span", "Cut at its limit. Say “continue”."),
    ),
  );
}

async function ask() {
  const text = field.value.trim();
  if (!text) return;
  const words = el("p.words.thinking");
  const reply = el("article.reply", { "aria-busy": "true" }, words);
  const question = { text, new: startsAnew, stream: true };
  [underway, startsAnew, field.value, send.textContent] = [
    new AbortController(),
    false,
    "",
    "Stop",
  ];
  add(said(text), reply);
  try {
    for await (const event of events("/ask", question, underway.signal)) {
      if (event.error) throw new Error(event.error);
      if (event.answer) reply.replaceWith(replied(event.answer));
      else words.append(event.text);
      add();
    }
  } catch (error) {
    const stopped = underway.signal.aborted;
    reply.append(el(stopped ? "p.about" : "p.trouble", stopped ? "Stopped." : error.message));
    if (!stopped && !words.textContent) field.value ||= text;
  }
  words.classList.remove("thinking");
  [underway, reply.ariaBusy, send.textContent] = [null, "false", "Send"];
  dispatchEvent(new Event("wrote"));
}

// A token that is not the owner's can chat all the same.
const ifAllowed = (request) =>
  request.catch((error) => {
    if (error.status !== 403) throw error;
    return { turns: [], pending: [], notifications: [] };
  });

async function showWaiting() {
  const { pending } = await ifAllowed(get("/pending"));
  const seqs = pending.map((act) => act.seq).join();
  if (asks.dataset.seqs === seqs) return;
  asks.dataset.seqs = seqs;
  put(
    asks,
    pending.map((act) => waitingCard(act, (answers) => add(...answers.map(replied)))),
  );
  add();
}

async function deliver() {
  const { notifications } = await ifAllowed(post("/inbox/take"));
  add(
    ...notifications.map((notice) =>
      el(
        "article.card.notice",
        el("h3", notice.title),
        el("p.words", notice.text),
        el(".meta", el("span", when(notice.time)), whyButton(notice.seq)),
      ),
    ),
  );
}

// The day at a glance, what waits for the owner, and what it will do later.

import { may } from "../connection.js";
import { waitingCard } from "../parts/acts.js";
import {
  button,
  decision,
  dialog,
  empty,
  field,
  form,
  heading,
  section,
  tag,
  toast,
} from "../parts/controls.js";
import { noticeCard, permissionButton } from "../parts/notices.js";
import { recordLink } from "../parts/records.js";
import { moment } from "../parts/words.js";
import { post, use, write } from "../store.js";
import { h } from "../view.js";

const BRIEFING = { events: "Events", tasks: "Tasks due", salient: "Worth knowing" };
const MOST_LINES = 30;
const WHEN = "Such as “tomorrow at 9”, “in half an hour” or “every Friday at 16:00”.";
const ORDER = "Such as “When a PDF lands in inbox/, tell me what it is about”.";

export function today() {
  const briefing = use("/briefing");
  const pending = (may("owner") && use("/pending")?.pending) || [];
  const notices = use("/inbox/unread")?.notifications ?? [];
  const [jobs, orders] = [use("/schedule")?.jobs, use("/orders")?.orders];
  const parts = Object.keys(BRIEFING).filter((name) => briefing?.[name].length);
  const date = briefing && new Date(`${briefing.day}T12:00`);
  const isQuiet = briefing && !(parts.length || pending.length || notices.length);
  return [
    heading("Today", date?.toLocaleDateString(undefined, { dateStyle: "full" })),
    pending.length > 0 && section("Waiting for you", pending.map(waitingCard)),
    notices.length > 0 && section("Notices", notices.toReversed().map(noticeCard)),
    parts.map((name) => section(BRIEFING[name], lines(briefing[name]))),
    isQuiet &&
      empty(
        "Nothing needs you",
        "Events and due tasks show here once its ",
        h("a", { href: "#library" }, "Library"),
        " has your calendar and notes.",
      ),
    jobs &&
      section(
        "Reminders and schedules",
        h("ul.list", jobs.map(job)),
        may("owner") &&
          h(
            ".row",
            button("Add a reminder", () => addJob(true)),
            button("Schedule a job", () => addJob(false)),
            permissionButton(),
          ),
      ),
    orders &&
      section(
        "Standing orders",
        h("p.about", "What it does by itself whenever something happens."),
        h("ul.list", Object.entries(orders).map(order)),
        may("owner") &&
          h(
            ".row",
            button("Add an order", () => editOrder()),
          ),
      ),
  ];
}

const lines = (held) => [
  h(
    "ul.list",
    held.slice(0, MOST_LINES).map(({ seq, text }) => h("li", recordLink(seq, text))),
  ),
  held.length > MOST_LINES && h("p.about", `And ${held.length - MOST_LINES} more.`),
];

const changes = (change, path) =>
  may("owner") && [
    button("Change", change, ".link"),
    decision("Cancel", () => write("DELETE", path).then(() => toast("Cancelled.")), ".link"),
  ];

const job = (it) =>
  h(
    "li",
    { key: it.seq },
    h("p.words", it.text),
    h(
      ".meta",
      tag(it.reminder ? "reminder" : "job"),
      h("span", `${moment(it.next)} (“${it.when}”)`),
      changes(() => changeJob(it), `/schedule/${it.seq}`),
    ),
  );

const order = ([seq, { text }]) =>
  h(
    "li",
    { key: seq },
    h("p.words", text),
    h(
      ".meta",
      changes(() => editOrder(seq, text), `/orders/${seq}`),
    ),
  );

function editing(title, save, ...fields) {
  const view = (close) =>
    form("later", (given) => save(given).then(close), fields, h("button.primary", "Save"));
  dialog(title, view);
}

const tellWhen = ({ next }) => toast(`It is next due on ${moment(next)}.`);

function addJob(reminder) {
  editing(
    reminder ? "Add a reminder" : "Schedule a job",
    (given) => post("/schedule", { ...given, reminder }).then(tellWhen),
    field(reminder ? "Remind me to" : "What it should do", "text", { required: true }),
    field("When", "when", { required: true, hint: WHEN }),
  );
}

function changeJob({ seq, text }) {
  editing(
    "Change it",
    (given) => write("PUT", `/schedule/${seq}`, given).then(tellWhen),
    field("What", "text", { value: text, required: true }),
    field("A new time, if you want one", "when", { hint: WHEN }),
  );
}

function editOrder(seq, text) {
  editing(
    "A standing order",
    (given) => (seq ? write("PUT", `/orders/${seq}`, given) : post("/orders", given)),
    field("The order", "text", { value: text, rows: 2, required: true, hint: ORDER }),
  );
}

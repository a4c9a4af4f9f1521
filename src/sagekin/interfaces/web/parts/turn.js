// One turn of a conversation: the message, and the reply as it is written and as it has ended.

import { activities, may } from "../connection.js";
import { post, use } from "../store.js";
import { h } from "../view.js";
import { actLine, waitingCard } from "./acts.js";
import { button, copy, toast, trouble } from "./controls.js";
import { markdown } from "./markdown.js";
import { progressOf } from "./model.js";
import { linked, recordLink, whyButton } from "./records.js";
import { day, fileName, who } from "./words.js";

// Seconds of silence that call for advice, before the first word and after it.
const [SLOW_START, STALL] = [30, 10];
const ENDINGS = {
  interrupted: "This reply was stopped.",
  length: "This reply was cut at its limit. Say “continue” for the rest.",
  error: "The model failed before this reply was finished.",
  paused: "The task has not gone on since you approved that.",
  forgotten: "The reply to this was forgotten.",
  none: "This has no reply: it was stopped, or the agent was. Your message is kept.",
};

export function turn(it, isLast) {
  const activity = activities("reply").find((each) => each.about === `${it.seq}`);
  const isUnderway = it.finish === "underway";
  return h(
    ".turn",
    { key: it.seq },
    h(
      ".said",
      h("span.unseen", "You: "),
      h("p.words", it.asked),
      it.attached && h("details", h("summary", "With this text"), h("p.words.about", it.attached)),
    ),
    h(
      "article.reply",
      { "aria-busy": `${isUnderway}` },
      isUnderway ? underway(activity) : finished(it, isLast),
    ),
  );
}

function underway(activity) {
  if (!activity) return h("p.doing", "Working on it");
  const { quiet, state, markdown: written } = activity;
  const isSlow = state === "working" && quiet >= (written.length ? STALL : SLOW_START);
  return [
    markdown(written),
    h(
      "p.doing",
      written.length && activity.doing !== "Stopping" ? "Writing" : progressOf(activity),
      quiet >= 3 && ` · ${quiet} s`,
    ),
    isSlow &&
      h(
        "p.caution",
        written.length
          ? "The model has gone quiet in the middle of its reply. "
          : "The model has written nothing yet. A small computer can take minutes over a long text. ",
        "If it seems stuck, stop the reply and look at ",
        h("a", { href: "#health" }, "Health"),
        ".",
      ),
  ];
}

function finished(it, isLast) {
  const waits = may("owner") && it.acts.some((act) => act.status === "pending");
  const pending = (waits && use("/pending")?.pending) || [];
  const act = (each) => {
    const waiting = each.status === "pending" && pending.find(({ seq }) => seq === each.seq);
    return waiting ? waitingCard(waiting) : actLine(each);
  };
  const isWhole = ["stop", "waiting"].includes(it.finish);
  const mayRetry = may("chat") && (!isWhole || (isLast && !it.acts.length && !it.asks));
  return [
    markdown(it.markdown),
    it.acts.map(act),
    it.report && h("p.words", { class: it.asks && "question" }, cited(it)),
    it.error
      ? trouble(it.error)
      : !isWhole && h("p.caution", ENDINGS[it.finish] ?? "The model ended this reply early."),
    sources(it.sources),
    h(
      ".meta",
      it.answer && button("Copy", () => copy(it.answer), ".link"),
      mayRetry &&
        button(
          it.finish === "paused" ? "Go on" : "Retry",
          () => post(`/messages/${it.seq}/retry`),
          ".link",
        ),
      it.reply && [whyButton(it.reply), may("owner") && verdicts(it.reply)],
    ),
  ];
}

const cited = ({ report }) =>
  report.split(/(\[#\d+\])/).map((part, at) => (at % 2 ? linked(part.slice(1, -1)) : part));

function sources(hits) {
  const label = ({ source, speaker, time, dated }) =>
    /[/:]/.test(source ?? "")
      ? fileName(source)
      : `${who(speaker ?? "note")}${dated ? `, ${day(time)}` : ""}`;
  const line = (hit) =>
    h("li.clipped", recordLink(hit.seq, label(hit)), ` ${hit.text.slice(0, 200)}`);
  const list = h("ul.sources", { "aria-label": "Sources" }, hits.map(line));
  return hits.length > 3
    ? h("details", h("summary", `${hits.length} sources`), list)
    : hits.length > 0 && list;
}

function verdicts(seq) {
  const judge = (good, thanks) => () =>
    post(`/feedback/${seq}`, { good }).then(() => toast(thanks));
  return [
    button("Good", judge(true, "Noted as good."), ".link"),
    button("Bad", judge(false, "Noted as bad. Say what was wrong, and it takes that in."), ".link"),
  ];
}

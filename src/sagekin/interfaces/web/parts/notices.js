// Reminders and other notices. Each stays until it is dismissed, and is signalled when it comes.

import { may } from "../connection.js";
import { post, set, state } from "../store.js";
import { h } from "../view.js";
import { button, decision } from "./controls.js";
import { linked, whyButton } from "./records.js";
import { advice, moment, plainly } from "./words.js";

const permission = () => globalThis.Notification?.permission;

/** By the tab's title and, if the owner allows it, by the system. Only one tab does the second. */
export function signal(notices, waiting) {
  const [count, last] = [notices.length + waiting, notices.at(-1)];
  const news = last ? `${last.title}: ${plainly(last.text).slice(0, 80)} · ` : "";
  document.title = `${count ? `(${count}) ` : ""}${news}${state.pulse.name}`;
  for (const { seq, title, text } of notices.slice(-3)) {
    if (seq <= Number(localStorage.signalled ?? 0) || permission() !== "granted") continue;
    localStorage.signalled = seq;
    try {
      const shown = new Notification(title, {
        body: plainly(text),
        tag: seq,
        requireInteraction: true,
      });
      shown.onclick = () => window.focus();
    } catch {
      // A phone's browser shows these only for a service worker. The title still tells.
    }
  }
}

export const permissionButton = () =>
  permission() === "default" &&
  button("Alert me on this device", () => Notification.requestPermission().then(() => set({})));

export const noticeCard = (notice) =>
  h(
    "article.card.notice",
    { key: notice.seq },
    h("p", h("b", notice.title)),
    h("p.words", linked(notice.text, advice)),
    h(
      ".meta",
      h("span", moment(notice.time)),
      whyButton(notice.seq),
      may("owner") && decision("Dismiss", () => post(`/inbox/${notice.seq}/dismiss`), ".link"),
    ),
  );

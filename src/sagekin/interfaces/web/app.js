// The frame: signing in, the list of pages, and the agent's state, which is polled.

import { get, token } from "./api.js";
import { el, empty, form, heading, put } from "./dom.js";
import { approvals } from "./pages/approvals.js";
import { chat } from "./pages/chat.js";
import { facts } from "./pages/facts.js";
import { fleet } from "./pages/fleet.js";
import { learned } from "./pages/learned.js";
import { skills } from "./pages/skills.js";
import { timeline } from "./pages/timeline.js";
import { vitals } from "./pages/vitals.js";

const POLL_MS = 3000;
// A page fills the element that it is given. It may return what to do when the status changes.
const PAGES = { chat, approvals, timeline, facts, skills, learned, vitals, fleet };
const BADGES = { chat: "inbox", approvals: "waiting" };

const $ = (selector) => document.querySelector(selector);
const titled = (name) => name[0].toUpperCase() + name.slice(1);
let status, onChange;

async function show() {
  if (location.hash.startsWith("#token=")) {
    token.set(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", "/");
  }
  onChange = null;
  if (!token.get()) return signIn();
  const asked = location.hash.slice(1);
  const name = Object.hasOwn(PAGES, asked) ? asked : "chat";
  const page = el(`section.page.${name}`, { "aria-busy": "true" });
  document.body.classList.remove("outside");
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  for (const open of document.querySelectorAll("dialog")) open.close();
  put($("main"), page);
  $("main").focus();
  poll();
  try {
    const refresh = await PAGES[name](page);
    if (page.isConnected) onChange = refresh;
  } catch (error) {
    if (error.status === 401) return signIn(error.message);
    put(page, empty("This page could not be shown", error.message));
  }
  page.ariaBusy = "false";
}

function signIn(trouble) {
  token.drop();
  const field = el("input", {
    type: "password",
    "aria-label": "Token",
    required: true,
    pattern: "[ -~]+",
  });
  const enter = () => {
    token.set(field.value.trim());
    return show();
  };
  document.body.classList.add("outside");
  put(
    $("main"),
    el(
      "section.page.entrance",
      heading("Sign in", "Open the link that sagekin serve printed, or paste a token."),
      form(enter, field, el("button.primary", "Sign in")),
      trouble && el("p.trouble", { role: "alert" }, trouble),
      el("p.about", "To make one: ", el("code", "sagekin token add browser --scope owner")),
    ),
  );
  field.focus();
}

async function poll() {
  if (!token.get()) return;
  const before = status;
  try {
    status = await get("/status");
  } catch (error) {
    if (error.status === 401) signIn(error.message);
    $("#state").textContent = error.status ? "" : "Not answering";
    return;
  }
  $("#name").textContent = status.name;
  $("#state").textContent = `${titled(status.mode)} · energy ${Math.round(status.energy)}`;
  document.title = `${status.waiting ? `(${status.waiting}) ` : ""}${status.name}`;
  for (const [name, count] of Object.entries(BADGES)) {
    $(`nav [href="#${name}"] .badge`).textContent = status[count] || "";
  }
  if (before && (before.events !== status.events || before.waiting !== status.waiting)) {
    await onChange?.(status);
  }
}

function setTheme(theme) {
  if (!theme) return;
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}

put(
  $("nav"),
  Object.keys(PAGES).map((name, at) =>
    el("a", { href: `#${name}`, accesskey: at + 1 }, titled(name), el("span.badge")),
  ),
);
$("#leave").onclick = () => signIn();
$("#theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark");
};
addEventListener("hashchange", show);
addEventListener("wrote", poll);
setInterval(poll, POLL_MS);
setTheme(localStorage.getItem("theme"));
show();

// The frame around every page. To read the page's code, start here, and then with store.js and
// view.js. Each file in pages/ is one view, and parts/ has what they share.

import { listen, may, signIn, signInWithTicket } from "./connection.js";
import { chat, conversations } from "./pages/chat.js";
import { facts } from "./pages/facts.js";
import { fleet } from "./pages/fleet.js";
import { faultsNow, health } from "./pages/health.js";
import { learned } from "./pages/learned.js";
import { library } from "./pages/library.js";
import { settings } from "./pages/settings.js";
import { skills } from "./pages/skills.js";
import { timeline } from "./pages/timeline.js";
import { today } from "./pages/today.js";
import { welcome } from "./pages/welcome.js";
import { button, field, form, heading, overlays, trouble } from "./parts/controls.js";
import { signal } from "./parts/notices.js";
import { drawWith, following, set, state, use } from "./store.js";
import { h, patch } from "./view.js";

// A view is given the rest of its address, as "12" of #chat/12. One with an `about` is under More.
const PAGES = {
  chat: { view: chat },
  today: { view: today, scope: "read" },
  library: { view: library, scope: "read" },
  more: { view: more },
  facts: { view: facts, scope: "read", about: "What it believes about your life" },
  timeline: { view: timeline, scope: "read", about: "All that has happened, and why" },
  learned: { view: learned, scope: "read", about: "Your words, and chores that it knows by heart" },
  skills: { view: skills, scope: "read", about: "Instructions that it learns to follow better" },
  fleet: { view: fleet, scope: "read", about: "The agents that it works with" },
  health: { view: health, scope: "read", about: "What it is doing, and what is wrong" },
  settings: { view: settings, scope: "owner", about: "The model, its law, tokens and backups" },
  conversations: { view: conversations, under: "chat" },
  welcome: { view: welcome, scope: "owner", under: "chat" },
};
const FIRST = ["chat", "today", "library", "more"];
const MOVED = { approvals: "today", vitals: "health" };

const titled = (name) => name[0].toUpperCase() + name.slice(1);
const isOffered = (name) =>
  (!PAGES[name].scope || may(PAGES[name].scope)) && (name !== "fleet" || state.pulse.in_fleet);
const underMore = () => Object.keys(PAGES).filter((name) => PAGES[name].about && isOffered(name));

function route() {
  const [asked, ...rest] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(MOVED, asked) ? MOVED[asked] : asked;
  if (Object.hasOwn(PAGES, name) && isOffered(name)) return [name, rest.join("/")];
  return [!name && state.pulse.is_new && may("owner") ? "welcome" : "chat", ""];
}

function frame() {
  const [name, rest] = route();
  const { content, errors, isBusy } = following(() => PAGES[name].view(rest));
  const notices = (may("read") && use("/inbox/unread")?.notifications) || [];
  const waiting = (may("owner") && use("/status")?.waiting) || 0;
  signal(notices, waiting);
  const badges = { today: notices.length + waiting, health: faultsNow().length };
  return [
    navigation(name, { ...badges, more: badges.health }),
    h(
      "main",
      {
        key: name,
        tabindex: -1,
        mounted: (node) => node.contains(document.activeElement) || focus(),
      },
      state.isLost && lost(),
      h(`section.page.${name}`, { "aria-busy": `${isBusy}` }, errors.map(trouble), content),
    ),
  ];
}

const focus = () => document.querySelector("main").focus({ preventScroll: true });

function navigation(name, badges) {
  const section = PAGES[name].about ? "more" : (PAGES[name].under ?? name);
  const link = (each) =>
    h(
      "a",
      {
        href: `#${each}`,
        "aria-current": each === name ? "page" : each === section && "true",
        accesskey: FIRST.includes(each) && FIRST.indexOf(each) + 1,
      },
      titled(each),
      badges[each] > 0 && h(`span.badge.of-${each}`, badges[each]),
    );
  return h(
    "header",
    button("Skip to the page", focus, ".skip"),
    h("p.brand", h("img", { src: "/web/leaf.svg", alt: "" }), state.pulse.name),
    h(
      "nav",
      { "aria-label": "Pages" },
      FIRST.filter(isOffered).map(link),
      section === "more" && h(".under", underMore().map(link)),
    ),
  );
}

function more() {
  const link = (name) =>
    h(
      "li",
      h("a.card", { href: `#${name}` }, h("b", titled(name)), h("span.about", PAGES[name].about)),
    );
  return [
    heading("More"),
    h("ul.tiles", underMore().map(link)),
    h(
      ".row",
      button("Light or dark", switchTheme),
      button("Sign out", () => signIn(null)),
    ),
  ];
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = (localStorage.theme ?? system) === "dark" ? "light" : "dark";
  set({});
}

const lost = () =>
  h(
    "p.banner",
    { role: "alert" },
    "The agent is not answering. What you have typed is kept, and this page goes on by itself when " +
      "the agent is back.",
  );

function entrance() {
  document.title = "sagekin";
  const token = { type: "password", required: true, pattern: "[ -~]+" };
  const asking = [
    heading("Sign in", "Paste a token. You can make one under Settings, where you are signed in."),
    form(
      "sign-in",
      (given) => signIn(given.token.trim()),
      field("Token", "token", { ...token, mounted: (node) => node.focus() }),
      h("button.primary", "Sign in"),
    ),
    state.trouble && trouble(state.trouble),
    h("p.about", "On the agent's own machine, ", h("code", "sagekin open"), " signs you in."),
  ];
  return h("main.outside", state.isLost && lost(), state.isOutside && h("section.page", asking));
}

/** A link that signs in holds a secret, which is taken out of the address at once. */
function arrive() {
  const [, kind, secret] = location.hash.match(/^#(token|ticket)=(.*)/) ?? [];
  if (!kind) return false;
  history.replaceState(null, "", "/");
  (kind === "token" ? signIn : signInWithTicket)(decodeURIComponent(secret));
  return true;
}

drawWith(() => {
  document.documentElement.dataset.theme = localStorage.theme ?? "";
  patch(document.querySelector("#app"), state.pulse ? [frame(), overlays()] : [entrance()]);
});
addEventListener("hashchange", () => arrive() || set({ dialogs: [], errors: {} }));
// A file that is dropped beside its place would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(
    name,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}
if (!arrive()) listen();

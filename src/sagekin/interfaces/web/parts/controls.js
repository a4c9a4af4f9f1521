// Buttons, forms, dialogs and messages, which behave alike on every page.

import { following, set, state } from "../store.js";
import { h } from "../view.js";
import { advice } from "./words.js";

const COOLING_MS = 600;

async function attempt(node, action, onError = (error) => toast(error.message)) {
  if (node.dataset.busy) return;
  node.dataset.busy = "true";
  try {
    await action();
  } catch (error) {
    onError(error);
  }
  delete node.dataset.busy;
}

/** It does one thing at a time, and says so if that fails. */
export const button = (label, action, kind = "", props = {}) =>
  h(
    `button${kind}`,
    { type: "button", onclick: (event) => attempt(event.currentTarget, action), ...props },
    label,
  );

/** For a decision. Another may slide under the pointer, so the rest of a double click is ignored. */
export function decision(label, action, kind = "") {
  const decide = () => {
    if (state.isCooling) return;
    set({ isCooling: true });
    setTimeout(() => set({ isCooling: false }), COOLING_MS);
    return action();
  };
  return button(label, decide, kind, { "aria-disabled": state.isCooling && "true" });
}

/** `action` is given the fields by name, and the form. Its failure is shown below them. */
export function form(name, action, ...children) {
  const report = (error) => set({ errors: { ...state.errors, [name]: error?.message } });
  const onsubmit = (event) => {
    event.preventDefault();
    const node = event.currentTarget;
    report(null);
    attempt(node, () => action(Object.fromEntries(new FormData(node)), node), report);
  };
  const error = state.errors?.[name];
  return h("form", { key: name, "data-name": name, onsubmit }, children, error && trouble(error));
}

/** `value` is what it holds at first. With `rows` it has several lines, and with `options` a menu. */
export function field(label, name, { hint, options, value, ...props } = {}) {
  const option = ([each, text]) => h("option", { value: each, selected: each === value }, text);
  const control = options
    ? h("select", { name, ...props }, Object.entries(options).map(option))
    : props.rows
      ? h("textarea", { name, ...props }, value)
      : h("input", { name, value, autocomplete: "off", ...props });
  return h(".field", h("label", h("span", label), control), hint && h("p.about", hint));
}

export const check = (label, name, props = {}) =>
  h("label.check", h("input", { type: "checkbox", name, ...props }), label);

/** A box whose text is `state[name]`. */
export const search = (label, name) =>
  h("input", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    ".value": state[name] ?? "",
    oninput: (event) => set({ [name]: event.target.value }),
  });

/** For a list of `step` rows, or of `state[name]` once the owner has asked for more. */
export function pager(name, step, label = "Show more") {
  const count = state[name] ?? step;
  const more = button(label, () => set({ [name]: count + step }), ".further");
  return { count, more: (shown) => shown >= count && more };
}

export const heading = (title, about) => h("hgroup", h("h1", title), about && h("p", about));
export const section = (title, ...children) => h("section.part", h("h2", title), children);
export const empty = (title, ...about) => h(".empty", h("p", h("b", title)), h("p", about));
export const tag = (text) => h("span.tag", { "data-is": text }, text);
export const trouble = (message) => h("p.trouble", { role: "alert" }, advice(message));

export async function copy(text) {
  // A page that came over plain HTTP from another machine has no `navigator.clipboard`.
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", put);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", put);
  if (!isCopied) await navigator.clipboard.writeText(text);
  toast("Copied.");
}

/** It goes after a while. `undo` is offered with it. */
export function toast(text, undo) {
  const shown = { text, undo, id: performance.now() };
  set({ toast: shown });
  const fade = () => state.toast === shown && set({ toast: null });
  setTimeout(fade, (undo ? 10_000 : 3000) + 50 * text.length);
}

/** `view` is given a way to close it. The promise has what was passed to that, if anything. */
export function dialog(title, view) {
  return new Promise((resolve) => {
    const close = (answer) => {
      set({ dialogs: (state.dialogs ?? []).filter((each) => each !== opened), errors: {} });
      queueMicrotask(() => opener.focus());
      resolve(answer);
    };
    const [opened, opener] = [
      { title, view, close, id: performance.now() },
      document.activeElement,
    ];
    set({ dialogs: [...(state.dialogs ?? []), opened] });
  });
}

export const confirmed = (title, yes, view) =>
  dialog(title, (close) => [
    view(),
    h(
      ".row",
      decision(yes, () => close(true), ".danger"),
      button("Keep it", () => close()),
    ),
  ]);

export function overlays() {
  const { toast: shown, dialogs = [] } = state;
  const undo = () => shown.undo().then(() => set({ toast: null }));
  return [
    dialogs.map(modal),
    h("p.unseen", { role: "status" }, shown?.text),
    shown &&
      h(
        ".toast",
        { key: shown.id, popover: "manual", mounted: (node) => node.showPopover() },
        h("span", advice(shown.text)),
        shown.undo && button("Undo", undo),
      ),
  ];
}

function modal({ title, view, close, id }) {
  const { content, errors } = following(() => view(close));
  const mounted = (node) => {
    node.showModal();
    node.querySelector(".inside:not(:has(.list)) :is(input, textarea)")?.focus();
  };
  return h(
    "dialog",
    { key: id, "aria-label": title, onclose: () => close(), mounted },
    h(
      ".spread",
      h("h2", title),
      button("Close", () => close(), ".quiet"),
    ),
    h(".inside", { tabindex: 0 }, errors.map(trouble), content),
  );
}

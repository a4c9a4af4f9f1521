// Building elements. Strings only ever become text nodes, so stored text stays text.

/** `el("a.card", {href: "#x", onclick}, "text", child)`. Null and false children are skipped. */
export function el(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  return fill(node, rest);
}

export function svg(tag, ...rest) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), rest);
}

function fill(node, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...rest.flat(3).filter(Boolean));
  return node;
}

export function put(node, ...children) {
  node.replaceChildren(...children.flat(3).filter(Boolean));
}

/** A button that does one thing at a time, and says so if that fails. */
export function button(label, action, kind = "") {
  const node = el(`button${kind}`, { type: "button" }, label);
  node.addEventListener("click", async () => {
    if (node.ariaDisabled) return;
    node.ariaDisabled = "true";
    await attempt(action);
    node.ariaDisabled = null;
  });
  return node;
}

export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(error.message);
  }
}

let fading;
export function toast(text) {
  const node = document.querySelector("#toast");
  node.textContent = text;
  node.hidePopover();
  node.showPopover();
  clearTimeout(fading);
  fading = setTimeout(() => node.hidePopover(), 3000 + 50 * text.length);
}

export function dialog(title, ...children) {
  const node = el(
    "dialog",
    { "aria-label": title, onclose: () => node.remove() },
    el(
      ".spread",
      el("h2", title),
      button("Close", () => node.close(), ".quiet"),
    ),
    children,
  );
  document.body.append(node);
  node.showModal();
  return node;
}

/** Resolves to whether the person pressed `yes`. */
export function confirmed(title, yes, ...children) {
  return new Promise((resolve) => {
    const agree = button(yes, () => node.close("yes"), ".danger");
    const node = dialog(title, children, el(".row", agree));
    node.addEventListener("close", () => resolve(node.returnValue === "yes"));
  });
}

export function form(action, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(action);
  };
  return el("form.row", { onsubmit }, children);
}

export const heading = (title, about) => [el("h1", title), el("p.about", about)];

export const empty = (title, advice, command) =>
  el(".empty", el("h3", title), el("p", advice), command && el("code", command));

export const tag = (text) => el("span.tag", { "data-is": text }, text);

export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function diff(text) {
  const kinds = { "+": ".added", "-": ".removed", "@": ".hunk" };
  const isDiff = text.startsWith("--- ");
  const line = (each, at) =>
    el(`span${(isDiff && (at < 2 ? ".hunk" : kinds[each[0]])) || ""}`, `${each}\n`);
  return el("pre.diff", { tabindex: 0 }, text.trimEnd().split("\n").map(line));
}

/** Loads and shows, unless a later call has overtaken this one. */
export function latest(load, show) {
  let calls = 0;
  return async (...given) => {
    const mine = ++calls;
    const found = await load(...given);
    if (mine === calls) show(found, ...given);
  };
}

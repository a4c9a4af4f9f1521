// The one way to render. A view is a function that describes elements with `h`, and `patch` makes
// the document match it. Strings only ever become text nodes, so stored text stays text.

const SVG = "http://www.w3.org/2000/svg";

/**
 * `h("a.card", {href: "#x", onclick}, "text", child)`. Null and false children are skipped.
 *
 * A name that begins with a dot, as `.value`, is a property and not an attribute. An element keeps
 * its focus and what was typed in it for as long as its place or its `key` stays the same.
 * `mounted` is called with it once it is in the document, and `drawn` after every patch.
 */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const { key, mounted, drawn, ...props } = isProps(children[0]) ? children.shift() : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  return new Described(tag || "div", key, props, flattened(children), { mounted, drawn });
}

class Described {
  constructor(tag, key, props, children, hooks) {
    Object.assign(this, { tag, key, props, children, hooks });
  }
}

const isProps = (value) => value?.constructor === Object;

/** Each child by an id, which stays the same when one before it comes or goes. */
function flattened(children, place = "", found = new Map()) {
  children.forEach((child, at) => {
    if (Array.isArray(child)) flattened(child, `${place}${at}.`, found);
    else if (child instanceof Described) {
      found.set(`${place}${child.key == null ? at : `:${child.key}`} ${child.tag}`, child);
    } else if (child) found.set(`${place}${at}`, String(child));
  });
  return found;
}

const shown = new WeakMap();

export function patch(root, children) {
  const [afterwards, around] = [[], []];
  for (let node = document.activeElement; node; node = node.parentElement) around.push(node);
  update(root, h("div", { id: root.id }, children), afterwards);
  for (const hook of afterwards) hook();
  if (!around[0]?.isConnected && document.activeElement === document.body) refocus(around);
}

/** What had the focus has gone, as a button does once it is pressed. The keyboard stays near. */
function refocus(around) {
  const nearest = around.find((node) => node.isConnected);
  const target = nearest?.querySelector("textarea") ?? nearest;
  if (target?.tabIndex < 0) target.tabIndex = -1;
  target?.focus({ preventScroll: true });
}

function update(node, wanted, afterwards) {
  if (typeof wanted === "string") {
    if (node.data !== wanted) node.data = wanted;
    return;
  }
  const old = shown.get(node) ?? { props: {}, nodes: new Map(), isNew: true };
  for (const [id, child] of old.nodes) if (!wanted.children.has(id)) child.remove();
  const nodes = new Map();
  let next = node.firstChild;
  for (const [id, described] of wanted.children) {
    const child = old.nodes.get(id) ?? created(described, node);
    update(child, described, afterwards);
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
    nodes.set(id, child);
  }
  for (const name of Object.keys({ ...old.props, ...wanted.props })) {
    assign(node, name, wanted.props[name], old.props[name]);
  }
  shown.set(node, { props: wanted.props, nodes });
  const { mounted, drawn } = wanted.hooks;
  for (const hook of [old.isNew && mounted, drawn]) if (hook) afterwards.push(() => hook(node));
}

function created(described, parent) {
  if (typeof described === "string") return document.createTextNode("");
  return described.tag === "svg" || parent.namespaceURI === SVG
    ? document.createElementNS(SVG, described.tag)
    : document.createElement(described.tag);
}

function assign(node, name, value, old) {
  if (name.startsWith("on")) node[name] = value ?? null;
  else if (name.startsWith(".")) {
    if (node[name.slice(1)] !== value) node[name.slice(1)] = value;
  } else if (value === old) return;
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

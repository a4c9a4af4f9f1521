// Markdown, which the server has parsed into a tree. Only these elements are ever made of it.

import { h } from "../view.js";
import { button, copy } from "./controls.js";

const PLAIN = /^(p|em|strong|s|code|br|hr|ul|li|blockquote|thead|tbody|tr)$/;

export const markdown = (tree) => h(".markdown", tree.map(element));

function element(node) {
  if (typeof node === "string") return node;
  const [tag, { href, start, align }, tree] = node;
  const inside = tree.map(element);
  if (tag === "li" && typeof inside[0] === "string") {
    inside[0] = inside[0].replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ ");
  }
  if (PLAIN.test(tag)) return h(tag, inside);
  if (/^h\d$/.test(tag)) return h("p.heading", { role: "heading", "aria-level": 3 }, inside);
  if (/^t[hd]$/.test(tag)) return h(tag, { class: align }, inside);
  if (tag === "ol") return h(tag, { start }, inside);
  if (tag === "table") return h(".wide", { tabindex: 0 }, h(tag, inside));
  if (tag === "pre") {
    return h(
      ".code",
      h(tag, inside),
      button("Copy code", () => copy(tree.join("")), ".link"),
    );
  }
  const link = { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return href ? h("a", link, inside) : inside;
}

// Choosing the model, and following its download.

import { activities, isOver } from "../connection.js";
import { post, use, write } from "../store.js";
import { h } from "../view.js";
import { button, confirmed, dialog, field, form, tag, trouble } from "./controls.js";
import { size } from "./words.js";

const NAMES = { smollm3: "SmolLM3 3B" };
const named = (spec) =>
  NAMES[spec] ?? (spec.endsWith(".gguf") ? spec.split("/").at(-1).slice(0, -5) : spec);

export const loadModel = () => post("/model/load");

/** What a step of long work is doing, with a bar if it knows how far it has come. */
export const progressOf = ({ state, doing, done, total }) => [
  state === "waiting" ? "Waiting for the model, which is busy" : doing.replace(/\.$/, ""),
  total > 0 && [
    `: ${size(done)} of ${size(total)}`,
    h("progress", { value: done, max: total, "aria-label": "Download" }),
  ],
];

export function modelCard() {
  const model = use("/model");
  if (!model) return null;
  const loading = activities("model").find((each) => !isOver(each));
  const gigabytes = model.suggested.find((each) => each.spec === model.spec)?.gigabytes;
  const start = model.is_here ? "Try it" : `Download it${gigabytes ? ` (${gigabytes} GB)` : ""}`;
  return h(
    ".card",
    h(
      ".spread",
      h("p", h("b", named(model.spec)), model.name && ` · ${model.name}`),
      model.is_tried && tag("ready"),
    ),
    h(
      "p.about",
      model.is_elsewhere
        ? "It runs on another machine, which is sent your messages and the notes that bear on them."
        : "It runs on the agent's own machine.",
    ),
    h("div", { role: "status" }, loading && progressOf(loading)),
    !loading && model.error && trouble(model.error),
    h(
      ".row",
      loading
        ? button("Stop", () => post("/model/stop"))
        : button(start, loadModel, model.is_tried ? "" : ".primary"),
      !loading && button("Choose another", () => choose(model)),
    ),
  );
}

function choose(model) {
  dialog("Choose a model", (close) => {
    const take = async (chosen) => {
      const now = await write("PUT", "/model", chosen);
      close();
      if (now.is_here) await loadModel();
    };
    const takeOwn = async ({ spec, name, context, key }) => {
      const host = spec.match(/^https?:\/\/([^/]+)/i)?.[1];
      const warning = () =>
        h("p", `Your messages, and the notes that bear on them, go to ${host}.`);
      const isNear = !host || /^(localhost|127\.[\d.]+|\[::1\])(:\d+)?$/.test(host);
      if (isNear || (await confirmed("Use a model elsewhere?", "Use it", warning))) {
        await take({ spec, name, key, context: context ? Number(context) : null });
      }
    };
    const row = (each) =>
      h(
        "li.spread",
        h(
          "div",
          h("p", h("b", named(each.spec)), ` · ${each.gigabytes} GB, ${each.verdict}`),
          h("p.about", each.good_for),
        ),
        each.spec === model.spec ? tag("in use") : button("Use", () => take({ spec: each.spec })),
      );
    return [
      h("ul.list", model.suggested.map(row)),
      h("h3", "Or one of your own"),
      form(
        "model",
        takeOwn,
        field("Address or file", "spec", {
          required: true,
          hint: "Such as http://127.0.0.1:1234/v1, ollama:qwen3, or the path of a .gguf file.",
        }),
        field("Its name, if the server has several", "name"),
        field("Key, if the server wants one", "key", {
          type: "password",
          autocomplete: "new-password",
        }),
        field("Context in tokens, if you want to set it", "context", { type: "number", min: 1024 }),
        h("button.primary", "Use this one"),
      ),
    ];
  });
}

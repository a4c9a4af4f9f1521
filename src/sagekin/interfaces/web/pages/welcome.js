// The first visit: a name, the workspace, the model, and some notes.

import { field, form, heading } from "../parts/controls.js";
import { importer } from "../parts/importing.js";
import { modelCard } from "../parts/model.js";
import { state, use, write } from "../store.js";
import { h } from "../view.js";
import { workspaceField } from "./settings.js";

const STEPS = [naming, placing, fetching, bringing];

export function welcome(step) {
  const at = STEPS[step - 1] ? Number(step) : 1;
  const settings = use("/settings");
  const next = at < STEPS.length ? `#welcome/${at + 1}` : "#chat";
  const mounted = (node) => (node.querySelector("input:not([type])") ?? node).focus();
  return (
    settings &&
    h(
      ".step",
      { key: at, tabindex: -1, mounted },
      h("p.about", `Step ${at} of ${STEPS.length}`),
      STEPS[at - 1](settings, next),
      at < STEPS.length && h("p.about", h("a", { href: "#chat" }, "Skip the rest")),
    )
  );
}

const saving = (next, more, ...fields) =>
  form(
    "welcome",
    async (given) => {
      location.hash ||= "#welcome"; // It is no longer new once this is saved.
      await write("PATCH", "/settings", { ...given, ...more });
      location.hash = next;
    },
    fields,
    h("button.primary", "Continue"),
  );

function naming({ name, zone }, next) {
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return [
    heading("Welcome", "This is an agent of your own. It remembers, and it runs on your machine."),
    saving(
      next,
      { zone: zone || here },
      field("What would you like to call it?", "name", {
        value: name,
        required: true,
        maxlength: 64,
      }),
    ),
  ];
}

function placing(settings, next) {
  return [
    heading(
      "Its workspace",
      `${state.pulse.name} does chores in one folder, and asks to go outside it.`,
    ),
    saving(next, {}, workspaceField(settings)),
  ];
}

function fetching(_, next) {
  const model = use("/model");
  return [
    heading("Its model", "A language model writes its replies. A download goes on if you move on."),
    modelCard(),
    h(".row", h("a.button", { href: next, class: model?.is_tried && "primary" }, "Continue")),
  ];
}

function bringing(_, next) {
  return [
    heading(
      "Your notes",
      "It answers from what it knows. You can add more in the Library at any time.",
    ),
    importer(),
    h(".row", h("a.button.primary", { href: next }, "Start talking")),
  ];
}

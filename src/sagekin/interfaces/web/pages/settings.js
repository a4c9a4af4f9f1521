// What the owner decides: the model, who the agent is, its law, who gets in, and backups.

import { send } from "../api.js";
import {
  button,
  confirmed,
  copy,
  decision,
  dialog,
  field,
  form,
  heading,
  section,
  toast,
} from "../parts/controls.js";
import { folderField } from "../parts/files.js";
import { law } from "../parts/law.js";
import { modelCard } from "../parts/model.js";
import { retractButton } from "../parts/records.js";
import { post, use, write } from "../store.js";
import { h } from "../view.js";

const USES = {
  chat: "Chat only",
  "chat,read": "Chat, and read all memory",
  read: "Read all memory",
  owner: "Everything, as you",
  sense: "Report to a webhook",
  peer: "Ask as another agent",
};

export function settings() {
  const now = use("/settings");
  return [
    heading("Settings"),
    section("Model", modelCard()),
    section("The agent", now && profile(now)),
    section("Instructions", instructions()),
    section("Its law", law()),
    section("Tokens", tokens()),
    section("Backup", backup()),
  ];
}

export const workspaceField = ({ workspace, holds_home: holdsHome }) => [
  folderField("Workspace", "workspace", {
    value: workspace,
    hint: "A folder on the agent's machine. It can read and change the files there unasked.",
  }),
  holdsHome && h("p.caution", "That holds your whole home folder. A smaller one would be safer."),
];

function profile(now) {
  const save = (given) =>
    write("PATCH", "/settings", { ...given, wait: Number(given.wait) }).then(() => toast("Saved."));
  return form(
    "profile",
    save,
    field("Name", "name", { value: now.name, required: true, maxlength: 64 }),
    field("Persona", "persona", { value: now.persona, rows: 2, hint: "How it speaks." }),
    workspaceField(now),
    field("Time zone", "zone", { value: now.zone, placeholder: "That of the agent's machine" }),
    field("The longest that you will wait while it reads, in seconds", "wait", {
      type: "number",
      value: now.wait,
      required: true,
    }),
    h("button.primary", "Save"),
  );
}

function instructions() {
  const row = ([seq, text]) =>
    h("li.spread", { key: seq }, h("p.words", text), retractButton(seq, "Remove"));
  return [
    h("ul.list", Object.entries(use("/instructions")?.instructions ?? {}).map(row)),
    form(
      "instruction",
      (given, node) => post("/instructions", given).then(() => node.reset()),
      field("Something that every reply should follow", "text", {
        required: true,
        placeholder: "Use metric units.",
      }),
      h("button", "Add the instruction"),
    ),
  ];
}

function tokens() {
  const revoke = async (name) => {
    const warning = () => h("p", "Whatever uses it is shut out at once.");
    if (await confirmed(`Revoke ${name}?`, "Revoke", warning)) {
      await write("DELETE", `/tokens/${encodeURIComponent(name)}`);
    }
  };
  const row = ({ name, scopes }) =>
    h(
      "li.spread",
      { key: name },
      h("p", h("b", name), ` · ${USES[scopes.join()] ?? scopes.join(", ")}`),
      decision("Revoke", () => revoke(name), ".link"),
    );
  const issue = async ({ name, scopes }, node) => {
    const { token } = await post("/tokens", { name, scopes: scopes.split(",") });
    node.reset();
    dialog(`The token for ${name}`, () => [
      h("p", "It is not shown again. Give it to a program as its API key, or sign in with it."),
      h("pre", token),
      h(
        ".row",
        button("Copy", () => copy(token), ".primary"),
      ),
    ]);
  };
  return [
    h("p.about", `A token lets in a phone or a program. OpenAI clients use ${location.origin}/v1.`),
    h("ul.list", use("/tokens")?.tokens.map(row)),
    form(
      "token",
      issue,
      field("What it is for", "name", { required: true, placeholder: "My phone", maxlength: 40 }),
      field("What it may do", "scopes", { options: USES }),
      h("button", "Make a token"),
    ),
  ];
}

function backup() {
  const download = async ({ passphrase }, node) => {
    const response = await send("POST", "/backup", { passphrase: passphrase || null });
    const link = document.createElement("a");
    link.download = response.headers.get("Content-Disposition").split('"')[1];
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    node.reset();
  };
  return form(
    "backup",
    download,
    field("Passphrase, if you want it encrypted", "passphrase", {
      type: "password",
      autocomplete: "new-password",
      hint: "A backup holds all that it knows, its keys and your saved passwords.",
    }),
    h("button", "Download a backup"),
  );
}

// Renaming and deleting a data set, a job or a rule set.

import { replaceWith } from "../lib/address.js";
import { remove, send } from "../lib/api.js";
import { html, useState } from "../lib/preact.js";
import { forgetFile } from "../lib/uploads.js";
import { Form } from "./basics.js";
import { ConfirmButton, Dialog } from "./dialogs.js";
import { Input } from "./inputs.js";

const DELETIONS = {
  datasets: { title: "Delete this data set?", effect: "The rule sets that were made from it stay." },
  jobs: { title: "Delete this job?", effect: "Its output goes with it. A rule set that it made stays." },
  rulesets: { title: "Delete this rule set?", effect: "An app that calls it by its id will get no more answers." },
};

function RenameDialog({ path, oldName, onRenamed, onClose }) {
  const [name, setName] = useState(oldName);
  async function rename() {
    await send(path, { method: "PATCH", body: { name: name ?? null } });
    onClose();
    onRenamed();
  }
  return html`
    <${Dialog} title="Rename" onClose=${onClose}>
      <${Form} action=${rename} submit="Save"><${Input} label="Name" value=${name} onValue=${setName} /><//>
      <div><button class="link" onClick=${onClose}>Cancel</button></div>
    <//>
  `;
}

export function Manage({ resource, entry, onRenamed }) {
  const [isRenaming, setRenaming] = useState(false);
  const path = `${resource}/${entry.id}`;
  const { title, effect } = DELETIONS[resource];
  async function deleteEntry() {
    await remove(path);
    await forgetFile(entry.id);
    replaceWith(resource);
  }
  return html`
    <button onClick=${() => setRenaming(true)}>Rename</button>
    ${
      isRenaming &&
      html`
        <${RenameDialog}
          path=${path}
          oldName=${entry.name}
          onRenamed=${onRenamed}
          onClose=${() => setRenaming(false)}
        />
      `
    }
    <${ConfirmButton} label="Delete" title=${title} verb="Delete it" action=${deleteEntry}>${effect}<//>
  `;
}

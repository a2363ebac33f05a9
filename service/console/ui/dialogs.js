// Modal dialogs. The browser's own element keeps the focus inside, and closes on Escape.

import { storedKey } from "../lib/api.js";
import { html, useId, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { ActionButton, Form } from "./basics.js";
import { Field } from "./inputs.js";

export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // which gives the focus back to what opened it
  }, []);
  // A dialog with no `onClose` must be answered.
  const close = onClose ?? (() => dialog.current?.isConnected && dialog.current.showModal());
  return html`
    <dialog ref=${dialog} aria-labelledby=${titleId} onClose=${close}>
      <div class="stack">
        <h2 id=${titleId}>${title}</h2>
        ${children}
      </div>
    </dialog>
  `;
}

/** Cancel comes first, so that a stray Enter changes nothing. */
export function Confirm({ title, verb, action, onClose, children }) {
  async function confirm() {
    await action();
    onClose();
  }
  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <p>${children}</p>
      <div class="row">
        <button type="button" onClick=${onClose}>Cancel</button>
        <${ActionButton} class="primary" action=${confirm}>${verb}<//>
      </div>
    <//>
  `;
}

export function ConfirmButton({ label, ...confirmation }) {
  const [isAsking, setAsking] = useState(false);
  return html`
    <button onClick=${() => setAsking(true)}>${label}</button>
    ${
      isAsking &&
      html`
        <${Confirm} ...${confirmation} onClose=${() => setAsking(false)} />
      `
    }
  `;
}

/** Opens when a request has been refused for want of a key. */
export function KeyDialog() {
  const [request, setRequest] = useState(null);
  useLayoutEffect(() => addEventListener("keyneeded", (event) => setRequest(event.detail)), []);
  if (!request) return null;
  function submit(event) {
    setRequest(null);
    request.resolve(event.target.elements.key.value.trim());
  }
  return html`
    <${Dialog} title="This server needs a key">
      <p class="muted">Its operator makes one with <code>rulemine keys create</code>. Only this tab keeps it.</p>
      ${
        storedKey() &&
        html`
          <p class="notice error" role="alert">That key is unknown or revoked.</p>
        `
      }
      <${Form} action=${submit} submit="Use this key">
        <${Field} label="API key">
          ${(ids) => html`
            <input ...${ids} name="key" type="password" required pattern=" *[!-~]+ *" autocomplete="off" />
          `}
        <//>
      <//>
    <//>
  `;
}

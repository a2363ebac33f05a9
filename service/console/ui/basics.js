// The small parts that every page is made of.

import { allOf, words } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { html, useLayoutEffect, useRef } from "../lib/preact.js";

/** A page's title. It takes the focus, so that the keyboard and a screen reader start at the top of a new page. */
export function PageHeading({ title, subtitle, children }) {
  const heading = useRef();
  useLayoutEffect(() => {
    document.title = `${title} · rulemine`;
    heading.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);
  return html`
    <div class="page-heading">
      <div>
        <h1 ref=${heading} tabindex="-1">${title}</h1>
        ${
          subtitle &&
          html`
            <p class="muted">${subtitle}</p>
          `
        }
      </div>
      <div class="row">${children}</div>
    </div>
  `;
}

export const Card = ({ title, about, children }) => html`
  <section class="card">
    ${
      title &&
      html`
        <h2>${title}</h2>
      `
    }
    ${
      about &&
      html`
        <p class="muted">${about}</p>
      `
    }
    ${children}
  </section>
`;

export const More = ({ title, open, children }) => html`
  <details open=${open}>
    <summary>${title}</summary>
    <div class="stack">${children}</div>
  </details>
`;

export const DatasetLink = ({ dataset }) => html`<a href="#/datasets/${dataset.id}">${dataset.name ?? dataset.id}</a>`;

export const Badge = ({ state }) => html`
  <span class="badge ${state}">${words(state)}</span>
`;

export const Failure = ({ error, explain = String }) =>
  error &&
  html`
    <p class="notice error" role="alert">${explain(error.message)}</p>
  `;

export const Waiting = ({ children = "Loading…" }) => html`
  <p class="waiting" role="status">${children}</p>
`;

/** Show what `useLoad` has loaded, by calling the child with it. */
export function Loaded({ from, children: show }) {
  if (from.error)
    return html`
      <${Failure} error=${from.error} />
    `;
  return from.value === undefined
    ? html`
        <${Waiting} />
      `
    : show(from.value);
}

/** A button that makes a request, and shows its refusal. It is never disabled, since that would drop the focus. */
export function ActionButton({ action, children, ...attributes }) {
  const { run, isBusy, error } = useAction(action);
  return html`
    <button type="button" aria-busy=${Boolean(isBusy)} onClick=${() => run()} ...${attributes}>${children}</button>
    <${Failure} error=${error} />
  `;
}

/** `explain` can put a refusal's message in the form's own terms. */
export function Form({ action, submit, explain, children }) {
  const { run, isBusy, error } = useAction(action);
  return html`
    <form class="stack" onSubmit=${run}>
      ${children}
      <${Failure} error=${error} explain=${explain} />
      <div><button class="primary" aria-busy=${Boolean(isBusy)}>${submit}</button></div>
    </form>
  `;
}

export const Examples = ({ examples }) =>
  examples?.length > 0 &&
  html`
    <small>For example: ${allOf(examples)}</small>
  `;

export const Definitions = ({ entries }) => html`
  <dl class="definitions">
    ${entries.map(
      ([term, meaning]) => html`
        <div>
          <dt>${term}</dt>
          <dd>${meaning}</dd>
        </div>
      `,
    )}
  </dl>
`;

export const Code = ({ children }) => html`
  <pre><code>${children}</code></pre>
`;

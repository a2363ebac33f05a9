// The start: drop a file, or take an example.

import { goTo } from "../lib/address.js";
import { useAction } from "../lib/hooks.js";
import { html, useState } from "../lib/preact.js";
import { upload } from "../lib/uploads.js";
import { ActionButton, Failure, PageHeading, Waiting } from "../ui/basics.js";
import { FileButton } from "../ui/inputs.js";
import { RecentRulesets } from "./lists.js";

const EXAMPLES = [
  {
    file: "sales.csv",
    title: "A shop's orders",
    about: "A line for each product of each order. See what sells together, and what to recommend.",
    options: { basket_column: "order", item_column: "product", quantity_column: "quantity" },
  },
  {
    file: "customers.csv",
    title: "A table of subscribers",
    about: "A row for each customer. See what predicts who leaves, and what groups there are.",
  },
];

async function openFile(file, options) {
  const dataset = await upload(file, options);
  goTo(`datasets/${dataset.id}`);
}

async function openExample({ file, options }) {
  const response = await fetch(`console/examples/${file}`);
  if (!response.ok) throw new Error(`The example could not be fetched: the server answered ${response.status}.`);
  await openFile(new File([await response.blob()], `Example ${file}`), options);
}

export function DropZone() {
  const [isOver, setOver] = useState(false);
  const { run, isBusy, error } = useAction(openFile);
  function onDrop({ dataTransfer }) {
    setOver(false);
    if (dataTransfer.files[0]) run(dataTransfer.files[0]);
  }
  return html`
    <div
      class="drop ${isOver ? "over" : ""}"
      onDragOver=${() => setOver(true)}
      onDragLeave=${() => setOver(false)}
      onDrop=${onDrop}
    >
      <p class="lead">Drop a file here</p>
      <p class="muted">
        Orders, baskets or a table, as CSV, Excel, JSON, Parquet or ARFF. You need not clean it first.
      </p>
      ${
        isBusy
          ? html`
              <${Waiting}>Sending the file…<//>
            `
          : html`
              <${FileButton} class="primary" onFile=${run}>Choose a file<//>
            `
      }
      <${Failure} error=${error} />
    </div>
  `;
}

const Example = ({ example }) => html`
  <li class="card">
    <h3>${example.title}</h3>
    <p class="muted">${example.about}</p>
    <div class="row"><${ActionButton} action=${() => openExample(example)}>Try ${example.file}<//></div>
  </li>
`;

export const HomePage = () => html`
  <${PageHeading}
    title="Find the patterns in your data"
    subtitle="Give it a file, choose a question, and read the answer in plain sentences."
  />
  <${DropZone} />
  <h2>No file at hand? Try made-up data</h2>
  <ul class="tiles">
    ${EXAMPLES.map(
      (example) => html`
        <${Example} example=${example} />
      `,
    )}
  </ul>
  <${RecentRulesets} />
`;

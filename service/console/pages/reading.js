// How a file was read, and the ways to read it again: the server's fixes as buttons, and a form with every option.

import { SchemaFields } from "../forms/schema-fields.js";
import { replaceWith, useFormInAddress, useQuery } from "../lib/address.js";
import { withLabels, withoutAdvice } from "../lib/advice.js";
import { get, remove } from "../lib/api.js";
import { allOf, counted } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { MAIN_UPLOAD_OPTIONS, uploadLabels } from "../lib/parameters.js";
import { html, useState } from "../lib/preact.js";
import { loadSpec, uploadSchema } from "../lib/schema.js";
import { forgetFile, keptFile, upload, waitUntilRead, withFix } from "../lib/uploads.js";
import { ActionButton, Card, Examples, Form, Loaded, More } from "../ui/basics.js";
import { FileButton } from "../ui/inputs.js";

const changesShape = (warning) =>
  ["layout", "item_column", "item_separator"].some((name) => name in (warning.fixes[0]?.options ?? {}));

/** Order lines that were read as a table would answer every question with noise. */
export const looksMisread = (dataset) => dataset.layout === "table" && dataset.warnings.some(changesShape);

function summaryOf({ layout, n_rows: nRows, n_items: nItems, columns, options }) {
  if (layout === "table") return `A table of ${counted(nRows, "row")} and ${counted(columns.length, "column")}.`;
  const size = `${counted(nRows, "basket")} with ${counted(nItems, "different product")}.`;
  if (!options.basket_column || !options.item_column) return size;
  const key = allOf([options.basket_column].flat().map((name) => `“${name}”`));
  return `${size} Lines with the same ${key} make a basket, and “${options.item_column}” names the product.`;
}

/** The new reading takes the place of the old one, unless that has been used. */
async function readAgain(dataset, file, options, isOwnUpload) {
  const { id } = await upload(file, { ...options, name: dataset.name ?? file.name, tag: dataset.tags });
  const reread = await waitUntilRead(id);
  const { jobs } = await get("jobs", { dataset_id: dataset.id, limit: 1 });
  const isNoWorse = reread.state === "ready" || dataset.state === "failed";
  if (isOwnUpload && isNoWorse && jobs.length === 0) {
    await remove(`datasets/${dataset.id}`);
    await forgetFile(dataset.id);
  }
  replaceWith(`datasets/${id}`);
}

/** A warning or a refusal, with its fixes as buttons if the file is at hand. */
function Remark({ spec, remark, isError, isUrgent, onFix }) {
  const labels = uploadLabels(spec);
  const hasButtons = Boolean(onFix) && remark.fixes.length > 0;
  const text = withLabels(hasButtons ? withoutAdvice(remark.detail, labels) : remark.detail, labels);
  const button = (fix, position) => html`
    <${ActionButton} class=${isUrgent && position === 0 ? "primary" : null} action=${() => onFix(fix)}>
      ${fix.label}
    <//>
  `;
  return html`
    <div class="notice stack tight ${isError ? "error" : ""}" role=${isError ? "alert" : null}>
      <p>${text}<${Examples} examples=${remark.examples} /></p>
      ${hasButtons && html`<div class="row">${remark.fixes.map(button)}</div>`}
    </div>
  `;
}

/** While the file's shape is in doubt, the other warnings are folded away, since the fix may do away with them. */
function Remarks({ spec, dataset, onFix }) {
  const remark = (each, flags) => html`<${Remark} spec=${spec} remark=${each} onFix=${onFix} ...${flags} />`;
  if (dataset.error) return remark(dataset.error, { isError: true, isUrgent: true });
  const isUrgent = looksMisread(dataset);
  const shown = isUrgent ? dataset.warnings.filter(changesShape) : dataset.warnings;
  const folded = dataset.warnings.filter((warning) => !shown.includes(warning));
  return html`
    ${shown.map((warning) => remark(warning, { isUrgent }))}
    ${
      folded.length > 0 &&
      html`<${More} title=${counted(folded.length, "other warning")}>${folded.map((warning) => remark(warning))}<//>`
    }
  `;
}

function OptionsForm({ spec, dataset, onOptions }) {
  const [options, setOptions] = useFormInAddress("options", dataset.options);
  const schema = uploadSchema(spec);
  const columnNames = dataset.columns.map(({ name }) => name);
  const overrides = {};
  for (const [name, label] of Object.entries(MAIN_UPLOAD_OPTIONS)) {
    // A menu could show only one of the columns that together name an order.
    const hasMenu = name.endsWith("_column") && columnNames.length > 0 && !Array.isArray(options[name]);
    overrides[name] = { label, help: null, choices: hasMenu ? columnNames : undefined };
  }
  const others = Object.keys(schema.properties).filter((name) => !(name in MAIN_UPLOAD_OPTIONS));
  const fields = (names) => html`
    <${SchemaFields}
      spec=${spec}
      schema=${schema}
      names=${names}
      overrides=${overrides}
      values=${options}
      onValues=${setOptions}
    />
  `;
  return html`
    <${Form} action=${() => onOptions(options)} submit="Read it again">
      ${fields(Object.keys(MAIN_UPLOAD_OPTIONS))}
      <${More} title="More">${fields(others)}<//>
    <//>
  `;
}

const AskForFile = ({ onFile }) => html`
  <p class="muted">This browser does not have the file. Choose it once more, and you can read it another way.</p>
  <div><${FileButton} onFile=${onFile}>Choose the file<//></div>
`;

function ReadingCard({ spec, dataset, ownFile, children }) {
  const [chosenFile, setChosenFile] = useState();
  const [wasFormUsed] = useState(useQuery().has("options"));
  const file = ownFile ?? chosenFile;
  const read = (options) => readAgain(dataset, file, options, Boolean(ownFile));
  const onFix = file && ((fix) => read(withFix(dataset.options, fix)));
  const { error } = dataset;
  const isOnlyWayOn = Boolean(error) && (!file || error.fixes.length === 0);
  return html`
    <${Card} title=${error ? "The file could not be read yet" : "How it was read"}>
      ${!error && html`<p class="lead">${summaryOf(dataset)}</p>`}
      <${Remarks} spec=${spec} dataset=${dataset} onFix=${onFix} />
      ${children}
      <${More} title="Read it another way" open=${wasFormUsed || isOnlyWayOn}>
        ${
          file
            ? html`<${OptionsForm} spec=${spec} dataset=${dataset} onOptions=${read} />`
            : html`<${AskForFile} onFile=${setChosenFile} />`
        }
      <//>
    <//>
  `;
}

export function Reading(props) {
  const loading = useLoad(() => Promise.all([loadSpec(), keptFile(props.dataset.id)]));
  const show = ([spec, ownFile]) => html`<${ReadingCard} spec=${spec} ownFile=${ownFile} ...${props} />`;
  return html`<${Loaded} from=${loading}>${show}<//>`;
}

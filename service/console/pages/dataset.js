// A data set: how it was read, and the questions that suit it.

import { counted, number } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { labelOf, loadProducts } from "../lib/items.js";
import { html } from "../lib/preact.js";
import { OTHER_JOBS, QUESTIONS, startJob, suits } from "../lib/questions.js";
import { waitUntilRead } from "../lib/uploads.js";
import { ActionButton, Card, Loaded, More, PageHeading, Waiting } from "../ui/basics.js";
import { Manage } from "../ui/manage.js";
import { numberColumn, Table } from "../ui/table.js";
import { AskPage } from "./ask.js";
import { Entries, jobEntries } from "./lists.js";
import { looksMisread, Reading } from "./reading.js";

const MAX_COLUMNS = 100;
const MAX_PREVIEW_ROWS = 5;
const MAX_PREVIEW_ITEMS = 6;
const TYPE_NAMES = { nominal: "Categories", numeric: "Numbers", date: "Dates" };

function Preview({ dataset }) {
  const rows = dataset.preview.slice(0, MAX_PREVIEW_ROWS);
  const { value: products = [] } = useLoad(async () => (dataset.options.label_column ? loadProducts(dataset) : []));
  if (dataset.layout === "table") {
    const columns = dataset.columns.slice(0, MAX_COLUMNS).map(({ name, type }, position) => ({
      title: name,
      cell: (row) => row[position] ?? "–",
      isNumber: type === "numeric",
    }));
    return html`
      <${Table} label="The first rows" className="nowrap" columns=${columns} rows=${rows} />
    `;
  }
  const cell = (items) => [
    items.slice(0, MAX_PREVIEW_ITEMS).map(
      (item) => html`
        <span class="item" title=${item}>${labelOf(products, item)}</span>
      `,
    ),
    items.length > MAX_PREVIEW_ITEMS && ` and ${number(items.length - MAX_PREVIEW_ITEMS)} more`,
    items.length === 0 && "An empty basket",
  ];
  return html`
    <${Table} label="The first baskets" columns=${[{ title: "The first baskets", cell }]} rows=${rows} />
  `;
}

function Columns({ dataset }) {
  const commonest = (column) =>
    column.commonest.slice(0, 4).map(
      ({ value }) => html`
        <span class="item">${value}</span>
      `,
    );
  const columns = [
    {
      title: "Column",
      cell: (column) => html`
        <b>${column.name}</b>
      `,
    },
    { title: "Read as", cell: (column) => TYPE_NAMES[column.type] },
    numberColumn("Distinct", (column) => number(column.n_distinct)),
    numberColumn("Missing", (column) => number(column.n_missing)),
    { title: "Values", cell: (column) => (column.min == null ? commonest(column) : `${column.min} to ${column.max}`) },
  ];
  const nColumns = dataset.columns.length;
  const title = nColumns > MAX_COLUMNS ? `Its first ${MAX_COLUMNS} columns` : `Its ${counted(nColumns, "column")}`;
  return html`
    <${More} title=${title}>
      <${Table} label="Columns" columns=${columns} rows=${dataset.columns.slice(0, MAX_COLUMNS)} />
    <//>
  `;
}

function Question({ question, dataset }) {
  const { kind, title, about, needs } = question;
  const form = `#/datasets/${dataset.id}/ask/${kind}`;
  const actions = needs
    ? html`
        <a class="button primary" href=${form} aria-label="Choose: ${title}">Choose…</a>
      `
    : html`
        <${ActionButton}
          class="primary"
          aria-label="Find out: ${title}"
          action=${() => startJob({ kind, dataset_id: dataset.id })}
        >
          Find out
        <//>
        <a href=${form} aria-label="More: ${title}">More</a>
      `;
  return html`
    <li class="card">
      <h3>${title}</h3>
      <p class="muted">${about}</p>
      <div class="row">${actions}</div>
    </li>
  `;
}

function Questions({ dataset }) {
  const suitable = (questions) => questions.filter((question) => suits(question, dataset));
  const otherJob = ({ kind, title, about }) => html`
    <li>
      <a href="#/datasets/${dataset.id}/ask/${kind}">${title}</a>
      <small>${about}</small>
    </li>
  `;
  return html`
    <h2>What do you want to know?</h2>
    <ul class="tiles">
      ${suitable(QUESTIONS).map(
        (question) => html`
          <${Question} question=${question} dataset=${dataset} />
        `,
      )}
    </ul>
    <${Card} title="Other things to do">
      <ul class="links">
        ${suitable(OTHER_JOBS).map(otherJob)}
      </ul>
    <//>
  `;
}

function EarlierJobs({ dataset }) {
  const { value: entries } = useLoad(() => jobEntries(20, { dataset_id: dataset.id }));
  return (
    entries?.length > 0 &&
    html`
      <${Card} title="Asked so far"><${Entries} entries=${entries} /><//>
    `
  );
}

function Overview({ dataset, reload }) {
  const isReady = dataset.state === "ready";
  const questions = html`
    <${Questions} dataset=${dataset} />
  `;
  return html`
    <${PageHeading} title=${dataset.name ?? dataset.id} subtitle="Data set ${dataset.id}">
      <${Manage} resource="datasets" entry=${dataset} onRenamed=${reload} />
    <//>
    <${Reading} dataset=${dataset}>
      ${
        isReady &&
        html`
          <${Preview} dataset=${dataset} />
        `
      }
      ${
        dataset.columns.length > 0 &&
        html`
          <${Columns} dataset=${dataset} />
        `
      }
    <//>
    ${
      isReady &&
      (looksMisread(dataset)
        ? html`
            <${More} title="It was read as I meant: show the questions">${questions}<//>
          `
        : questions)
    }
    <${EarlierJobs} dataset=${dataset} />
  `;
}

export function DatasetPage({ id, rest: [view, kind] }) {
  const loading = useLoad(() => waitUntilRead(id));
  if (loading.isLoading && !loading.value)
    return html`
      <${Waiting}>Reading the data…<//>
    `;
  const show = (dataset) =>
    view === "ask" && kind
      ? html`
          <${AskPage} key=${kind} dataset=${dataset} kind=${kind} />
        `
      : html`
          <${Overview} dataset=${dataset} reload=${loading.reload} />
        `;
  return html`
    <${Loaded} from=${loading}>${show}<//>
  `;
}

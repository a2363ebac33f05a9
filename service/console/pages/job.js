// A job: its progress, and then its result. At #/jobs/ID/watch the page goes on to the rules once they are there.

import { replaceWith } from "../lib/address.js";
import { get, getIfAny, post } from "../lib/api.js";
import { number, when, words } from "../lib/format.js";
import { useLoad, usePolling } from "../lib/hooks.js";
import { html, useLayoutEffect } from "../lib/preact.js";
import { answerIdOf, runAgainHref, titleOf } from "../lib/questions.js";
import { loadSpec } from "../lib/schema.js";
import { JobResult } from "../results/job-result.js";
import { ActionButton, Card, Code, DatasetLink, Loaded, More, PageHeading } from "../ui/basics.js";
import { Manage } from "../ui/manage.js";
import { JobMessage, JobWarnings } from "../ui/messages.js";

const WAIT_SECONDS = 0.7;
const RETRY_MILLISECONDS = 2000;

const isActive = (job) => job.state === "queued" || job.state === "running";

function Progress({ job }) {
  const waiting = job.state === "queued" ? "Waiting for a worker" : "Starting";
  return html`
    <${Card}>
      <p role="status">${job.progress ? words(job.progress.stage) : waiting}…</p>
      ${
        job.progress?.fraction
          ? html`
              <progress key="known" aria-label="Progress" value=${job.progress.fraction} />
            `
          : html`
              <progress key="unknown" aria-label="Progress" />
            `
      }
      <div class="row"><${ActionButton} action=${() => post(`jobs/${job.id}/cancel`)}>Cancel<//></div>
    <//>
  `;
}

function Outcome({ job, dataset }) {
  if (isActive(job))
    return html`
      <${Progress} job=${job} />
    `;
  if (job.state === "cancelled")
    return html`
      <p class="notice">The job was cancelled, and stored nothing.</p>
    `;
  if (job.error)
    return html`
      <p class="notice error" role="alert"><${JobMessage} text=${job.error.detail} source=${job} dataset=${dataset} /></p>
    `;
  return html`
    <${JobWarnings} warnings=${job.result.warnings} source=${job} dataset=${dataset} />
    <${JobResult} job=${job} dataset=${dataset} />
  `;
}

function Job({ job, reload }) {
  const { value: dataset } = useLoad(() => getIfAny("datasets", job.dataset_id));
  const { value: spec } = useLoad(loadSpec);
  const { created_at: createdAt, run_seconds: seconds } = job.timings;
  const subtitle = [
    dataset && html`On <${DatasetLink} dataset=${dataset} /> · `,
    when(createdAt),
    seconds != null && ` · took ${number(seconds)} s`,
  ];
  return html`
    <${PageHeading} title=${titleOf(job)} subtitle=${subtitle}>
      ${
        dataset &&
        spec &&
        html`
          <a class="button" href=${runAgainHref(spec, job)}>Run again with changes</a>
        `
      }
      ${
        !isActive(job) &&
        html`
          <${Manage} resource="jobs" entry=${job} onRenamed=${reload} />
        `
      }
    <//>
    <${Outcome} job=${job} dataset=${dataset} />
    <${More} title="The parameters of ${job.id}"><${Code}>${JSON.stringify(job.params, null, 2)}<//><//>
  `;
}

export function JobPage({ id, rest: [mode] }) {
  const loading = useLoad(async () => {
    const job = await get(`jobs/${id}`, { wait: WAIT_SECONDS });
    const ruleset = await getIfAny("rulesets", answerIdOf(job.result)); // it may have been deleted
    return { job, rulesetId: ruleset?.id };
  });
  // A job outlives an outage of the server, so the page goes on asking.
  const isOutage = Boolean(loading.error) && !(loading.error.status < 500);
  usePolling(loading, isOutage || (loading.value && isActive(loading.value.job)), isOutage ? RETRY_MILLISECONDS : 0);

  const nextId = mode === "watch" && loading.value?.rulesetId;
  useLayoutEffect(() => {
    if (nextId) replaceWith(`rulesets/${nextId}`);
  }, [nextId]);
  if (nextId) return null;
  return html`
    <${Loaded} from=${loading}>
      ${({ job }) => html`
        <${Job} job=${job} reload=${loading.reload} />
      `}
    <//>
  `;
}

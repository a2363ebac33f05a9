// Pictures: labelled bars, which are plain HTML, and plots, which Chart.js draws.

import { percent } from "../lib/format.js";
import { html, useEffect, useRef } from "../lib/preact.js";

export const COLOURS = { main: "#0f766e", faint: "#94a3b8", opposite: "#b45309" };

/** Each bar is {label, value, text, tone}. They start at zero, and the full width stands for `max`. */
export function Bars({ bars, max = Math.max(...bars.map((bar) => bar.value)) }) {
  const row = ({ label, value, text, tone = "main" }) => html`
    <span class="bar-label">${label}</span>
    <span class="bar-track"><span class="bar ${tone}" style=${{ width: `${(100 * value) / (max || 1)}%` }} /></span>
    <span class="bar-value">${text}</span>
  `;
  return html`
    <div class="bars">${bars.map(row)}</div>
  `;
}

export const shareBar = (label, share, tone) => ({ label, value: share, text: percent(share), tone });

/** A list of sentences, each beside the bars that show it. An entry is {sentence, note, bars}. */
export function Statements({ entries, max }) {
  const sharedMax = max ?? Math.max(...entries.flatMap((entry) => entry.bars.map((bar) => bar.value)));
  const statement = ({ sentence, note, bars }) => html`
    <li>
      <p>
        ${sentence}${
          note &&
          html`
            <small>${note}</small>
          `
        }
      </p>
      <${Bars} bars=${bars} max=${sharedMax} />
    </li>
  `;
  return html`
    <ol class="statements">
      ${entries.map(statement)}
    </ol>
  `;
}

const shareAxis = (title) => ({
  title: { display: true, text: title },
  beginAtZero: true,
  ticks: { callback: percent },
});

/** Points of {x, y, text} on two axes of shares. `series` are Chart.js data sets. */
export function SharePlot({ label, xTitle, yTitle, series }) {
  const canvas = useRef();
  useEffect(() => {
    const chart = new window.Chart(canvas.current, {
      type: "scatter",
      data: { datasets: series },
      options: {
        animation: false,
        maintainAspectRatio: false,
        scales: { x: shareAxis(xTitle), y: shareAxis(yTitle) },
        plugins: {
          legend: { display: series.length > 1, position: "bottom", labels: { usePointStyle: true } },
          tooltip: { callbacks: { label: (point) => point.raw.text } },
        },
      },
    });
    return () => chart.destroy();
  }, [JSON.stringify(series)]);
  return html`
    <div class="plot"><canvas ref=${canvas} role="img" aria-label=${label} /></div>
  `;
}

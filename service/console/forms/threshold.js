// A classifier's threshold: a probability, or a goal by which the server chooses one.

import { html, useState } from "../lib/preact.js";
import { withValue } from "../lib/schema.js";
import { Fieldset, Input, Select } from "../ui/inputs.js";

const GOALS = [
  ["budget", "A share of the rows to flag"],
  ["precision", "A precision to reach"],
  ["costs", "The costs of mistakes"],
  ["value", "A probability"],
];

function goalOf(threshold) {
  if (threshold == null) return undefined;
  if (typeof threshold === "number") return "value";
  return ["budget", "precision"].find((name) => name in threshold) ?? "costs";
}

export function ThresholdField({ value: threshold, onValue, blank = "Default" }) {
  const [goal, setGoal] = useState(goalOf(threshold));
  function chooseGoal(newGoal) {
    setGoal(newGoal);
    onValue(undefined);
  }
  const part = (name, label, as) => html`
    <${Input}
      key=${name}
      label=${label}
      as=${as}
      required
      value=${threshold?.[name]}
      onValue=${(value) => onValue(withValue(threshold, name, value))}
    />
  `;
  const help =
    "A row is flagged when its probability reaches the threshold. A lower one catches more, with more false alarms.";
  return html`
    <${Fieldset} name="threshold" label="Threshold" help=${help}>
      <div class="fields">
        <${Select} label="Set it by" choices=${GOALS} blank=${blank} value=${goal} onValue=${chooseGoal} />
        ${goal === "budget" && part("budget", "Flag at most, in %", "percent")}
        ${goal === "precision" && part("precision", "Flagged rows that must be right, in %", "percent")}
        ${goal === "costs" && part("false_positive_cost", "Cost of a false alarm", "number")}
        ${goal === "costs" && part("false_negative_cost", "Cost of a miss", "number")}
        ${
          goal === "value" &&
          html`
            <${Input} label="Probability, in %" as="percent" required value=${threshold} onValue=${onValue} />
          `
        }
      </div>
    <//>
  `;
}

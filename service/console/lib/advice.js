// The server's messages tell a programmer which option to give. These put them in the console's terms.

import { words } from "./format.js";

// Such as `sheet` in backticks, max_basket_size, skip_rows=0 or "adjust_for": "x". The first group is a quotation.
const OPTION_OR_QUOTATION =
  /((?<!\w)'[^']*'(?!\w))|`([a-z_]+)`|"?\b([a-z]+(?:_[a-z]+)+|layout(?==))(?:=(\w+)|": "(\w+)")?/g;

/** Put each of the `names` as the form's label for it. Quoted text is the user's own, and stays as it is. */
export function withLabels(text, names, labels = {}) {
  return text.replace(OPTION_OR_QUOTATION, (whole, quotation, inBackticks, bare, afterEquals, inJson) => {
    const value = afterEquals ?? inJson;
    const name = inBackticks ?? bare;
    if (quotation || !names.includes(name)) return whole;
    const label = `“${labels[name] ?? words(name)}”`;
    return value ? `${label} set to ${value}` : label;
  });
}

/** Leave out the later sentences that name an option, for where buttons stand in for them. */
export function withoutAdvice(text, names) {
  const [first, ...later] = text.split(/(?<=[.?]) (?=[A-Z])/);
  return [first, ...later.filter((sentence) => withLabels(sentence, names) === sentence)].join(" ");
}

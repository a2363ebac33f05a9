// The server's messages tell a programmer which option to give. These put them in the console's terms.

import { capitalised } from "./format.js";

// An option such as `target` is also an ordinary word, so only these spellings count as naming one.
const SPELLINGS = [
  /`(?<quoted>[a-z_]+)`/,
  /\b(?<path>[a-z]\w*(?:\.\w+)+)/, // options.max_rules
  /"?\b(?<name>[a-z]+(?:_[a-z]+)+|layout(?==))(?:=(?<value>\w+)|": "(?<jsonValue>\w+)")?/, // skip_rows=0
  /(?<=^|\. )(?<first>[a-z]+)\b/, // a sentence that starts in lower case
];
const QUOTATION = /(?<!\w)'[^']*'(?!\w)/; // the user's own text, which stays as it is
const MENTION = new RegExp([QUOTATION, ...SPELLINGS].map(({ source }) => source).join("|"), "g");

/** "max_rules" means the field options.max_rules, and "where.age.min" the field `where`. */
function findField(spelling, labels) {
  const paths = [...labels.keys()];
  const enclosing = paths.findLast((path) => `${spelling}.`.startsWith(`${path}.`));
  return enclosing ?? paths.find((path) => path.endsWith(`.${spelling}`));
}

/** Split a message into text and {path, label} for each field that it names. `labels` is a Map by path. */
export function splitAtFields(text, labels) {
  const parts = [];
  let position = 0;
  for (const match of text.matchAll(MENTION)) {
    const { quoted, path: dotted, name, first, value, jsonValue } = match.groups;
    const spelling = quoted ?? dotted ?? name ?? first;
    const path = spelling && findField(spelling, labels);
    if (!path) continue;
    parts.push(text.slice(position, match.index), { path, label: `“${labels.get(path)}”` });
    if (spelling.startsWith(`${path}.`)) parts.push(` (${spelling.slice(path.length + 1)})`);
    if (value ?? jsonValue) parts.push(` set to ${value ?? jsonValue}`);
    position = match.index + match[0].length;
  }
  return [...parts, text.slice(position)];
}

export const withLabels = (text, labels) =>
  splitAtFields(text, labels)
    .map((part) => part.label ?? part)
    .join("");

/** A refusal says where in the request its fault is, as in "train.params.folds". A form has only the fields. */
export const withoutRequestPaths = (text, kind) =>
  text
    .replace(new RegExp(`(?<=^|\\. )${kind}\\.params: (\\w)`, "g"), (whole, letter) => capitalised(letter))
    .replace(new RegExp(`(?<=^|\\. )${kind}\\.(params\\.)?`, "g"), "");

/** Leave out the later sentences that name an option, for where buttons stand in for them. */
export function withoutAdvice(text, labels) {
  const [first, ...later] = text.split(/(?<=[.?]) (?=[A-Z])/);
  return [first, ...later.filter((sentence) => withLabels(sentence, labels) === sentence)].join(" ");
}

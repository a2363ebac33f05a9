// Numbers, times and names as people read them. The text is English, so the numbers are too.

const NO_VALUE = "–";
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const TIME = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const ALL_OF = new Intl.ListFormat("en-GB");

export function number(value) {
  if (value == null) return NO_VALUE;
  const size = Math.abs(value); // the API spells infinity as text, which this converts
  if (size > 0 && size < 0.0001) return value.toExponential(1);
  return (size >= 100 ? WHOLE : THREE_DIGITS).format(value);
}

export function percent(share) {
  if (share == null) return NO_VALUE;
  if (share > 0.999 && share < 1) return ">99.9%"; // rounding must not turn "nearly always" into "always"
  const points = share * 100;
  return `${points >= 1 ? Number(points.toFixed(1)) : Number(points.toPrecision(2))}%`;
}

export const signed = (value) => (value > 0 ? `+${number(value)}` : number(value));

export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

export const when = (time) => TIME.format(new Date(time));

export const allOf = (names) => ALL_OF.format(names);

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `min_support` becomes "Min support". */
export const words = (name) => capitalised(name.replaceAll("_", " "));

/** A setting's value in a few words, such as "country France". */
export function valueText(value) {
  if (Array.isArray(value)) return value.map(valueText).join(", ");
  if (value?.constructor !== Object) return String(value);
  const parts = Object.entries(value)
    .filter(([, inner]) => inner != null)
    .map(([name, inner]) => `${name} ${valueText(inner)}`);
  return parts.join(", ");
}

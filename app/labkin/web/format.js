// Numbers and dates for people.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const plain = formatter({ maximumSignificantDigits: 4 });
const whole = formatter({ maximumFractionDigits: 0 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });
const roundPercent = formatter({ style: "percent" });
const smallPercent = formatter({ style: "percent", maximumFractionDigits: 1 });

export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return scientific(value).toLowerCase();
  return size >= 1000 ? whole(value) : plain(value);
}

export const percent = (share) => (share < 0.1 ? smallPercent : roundPercent)(share);

export const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

export const moment = (timestamp) =>
  new Date(timestamp).toLocaleString("en", { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** A metadata value: a whole number may be a code, so it keeps its digits as they are. */
export function label(value) {
  if (typeof value === "number" && !Number.isInteger(value)) return number(value);
  return String(value ?? "–");
}

export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

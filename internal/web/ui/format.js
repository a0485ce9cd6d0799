const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const builtIn = new Map([
  ["cpu", "CPU"],
  ["memory", "Memory"],
  ["gpu", "GPU"],
]);

/** @param {number} value */
export const number = (value) => decimal.format(value);

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} type */
export const typeName = (type) => builtIn.get(type) ?? type;

/** The resource types that any of the amounts has, the built-in ones first. @param {Amounts[]} all */
export function typesOf(...all) {
  const types = new Set(all.flatMap((amounts) => Object.keys(amounts ?? {})));
  return [...new Set([...builtIn.keys(), ...types])].filter((type) => types.has(type));
}

/** @param {string} type @param {number} [value] */
export function amount(type, value = 0) {
  if (type !== "memory" || value === 0) return number(value);
  const power = Math.min(Math.floor(Math.log2(value) / 10), 5);
  return `${number(Number((value / 1024 ** power).toFixed(1)))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {Amounts} size */
export const amounts = (size) =>
  typesOf(size)
    .map((type) => amount(type, size[type]) + (type === "memory" ? "" : ` ${typeName(type)}`))
    .join(" · ");

/** A part of a whole, from 0 to 1. */
export const fraction = (part = 0, whole = 0) => (whole > 0 ? Math.min(Math.max(part / whole, 0), 1) : 0);

/** As a CSS length. @param {number} [part] @param {number} [whole] */
export const percent = (part, whole) => `${(100 * fraction(part, whole)).toFixed(2)}%`;

/** @param {number} millis */
export function duration(millis) {
  const s = Math.floor(Math.max(millis, 0) / 1000);
  if (s < 1) return `${Math.round(Math.max(millis, 0))}ms`;
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor(s / 3600) % 24}h`;
}

/** As 2027-01-02T15:04:05, in the browser's time zone. @param {number | string} time */
export function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** The time of day, with the date unless that is today. @param {number | string} time */
export function clock(time) {
  const [day, hour] = localTime(time).split("T");
  return localTime(Date.now()).startsWith(day) ? hour : `${day} ${hour}`;
}

// Numbers and times as people read them.

export const count = (n) => n.toLocaleString("en");

export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const rate = (perSecond) => (perSecond === undefined ? "–" : `${compact.format(perSecond)}/s`);

/** Rounds down, so that 100% means every one. */
export const percent = (part, whole) => (whole ? `${Math.floor((1000 * part) / whole) / 10}%` : "–");

export function bytes(n) {
  const step = Math.max(0, Math.floor(Math.log2(n) / 10));
  return `${+(n / 1024 ** step).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
}

export const seconds = (s) => (s < 1 ? `${+(s * 1000).toFixed(s < 0.01 ? 1 : 0)} ms` : `${s.toFixed(1)} s`);

export function ago(time) {
  const passed = (Date.now() - Date.parse(time)) / 1000;
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => passed >= size) ?? [];
  return unit ? `${plural(Math.floor(passed / size), unit)} ago` : "just now";
}

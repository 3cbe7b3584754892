// Formats numbers, times and names for display, and matches searches.

export function formatNumber(number: number): string {
  return number.toLocaleString("en");
}

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(number)} ${number === 1 ? noun : plural}`;
}

export function shortDigest(digest: string): string {
  return digest.slice(0, 12);
}

const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ["year", 365 * 86_400],
  ["month", 30 * 86_400],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];
const relative = new Intl.RelativeTimeFormat("en");

export function age(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  return unit ? relative.format(Math.round(seconds / unit[1]), unit[0]) : "just now";
}

export function duration(seconds: number): string {
  if (seconds < 1) return "under a second";
  return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

/**
 * Normalizes text for searching. People omit the quotes in `teams."web-3"`, but a pasted address
 * has them.
 */
function normalize(text: string): string {
  return text.replaceAll('"', "").toLowerCase();
}

export function wordsOf(search: string): string[] {
  return normalize(search).split(/\s+/).filter(Boolean);
}

/** Returns a function that tells whether every word of `search` occurs in the given texts. */
export function matcher(search: string): (...texts: string[]) => boolean {
  const words = wordsOf(search);
  return (...texts) => {
    if (words.length === 0) return true;
    const whole = normalize(texts.join(" "));
    return words.every((word) => whole.includes(word));
  };
}

const collator = new Intl.Collator("en", { numeric: true });

/** Sorts items by name, ignoring quotes and case, and with `web-2` before `web-10`. */
export function sortedBy<T>(items: Iterable<T>, nameOf: (item: T) => string): T[] {
  const named = Array.from(items, (item) => ({ item, name: normalize(nameOf(item)) }));
  return named.sort((a, b) => collator.compare(a.name, b.name)).map(({ item }) => item);
}

const INVISIBLE = /[\p{Cc}\p{Bidi_Control}\u00a0\u00ad\u2000-\u200b\u2060-\u2064\ufeff]/gu;

/** Escapes control and bidirectional characters, which could hide or reorder text. */
export function escapeInvisible(text: string): string {
  return text.replace(INVISIBLE, (character) =>
    "\n\t".includes(character)
      ? character
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

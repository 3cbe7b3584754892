// Line icons on a 16 by 16 grid.

const BOX = "M4.5 7h7a1 1 0 0 1 1 1v4.5a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1V8a1 1 0 0 1 1-1z";
const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";

const PATHS = {
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  question: "M5.5 6a2.5 2.5 0 1 1 3.6 2.2C8.4 8.6 8 9 8 9.8M8 12.6v.1",
  dash: "M4 8h8",
  alert: `${RING}M8 5v3.5M8 11v.1`,
  lock: `${BOX}M5.5 7V5a2.5 2.5 0 0 1 5 0v2`,
  unlock: `${BOX}M5.5 7V5a2.5 2.5 0 0 1 4.9-.7`,
  contrast: `${RING}M8 2v12M8 5h3.5M8 8h5M8 11h3.5`,
  keyboard:
    "M2.5 4h11a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-11a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1zM5.5 9.5h5M4.5 6.7h.1M8 6.7h.1M11.5 6.7h.1",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2",
  chevron: "M6 4l4 4-4 4",
  play: "M5 3.5v9l7.5-4.5z",
  plus: "M8 3.5v9M3.5 8h9",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
